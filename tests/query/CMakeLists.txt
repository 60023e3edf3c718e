dotcompute_add_test(query_test operator_test.cpp semantics_test.cpp planning_test.cpp streaming_test.cpp)
dotcompute_add_test(random_query_test random_query_test.cpp)
foreach(suite query random_query)
  target_compile_options(${suite}_test PRIVATE -O0)
endforeach()
add_test(NAME query_test_checked COMMAND query_test --gtest_brief=1 "--gtest_filter=Operators.*/cpu:Operators.*/cuda")
set_tests_properties(query_test_checked PROPERTIES ENVIRONMENT DOTCOMPUTE_TEST_CHECKED=1)

# The headers are templates, and each compiler checks a different part of them early.
find_program(DOTCOMPUTE_CLANG clang++-19 REQUIRED)
add_test(NAME query_with_clang
         COMMAND "${DOTCOMPUTE_CLANG}" -std=c++20 -fsyntax-only -Wall -Wextra -Werror -Wno-deprecated-declarations
                 "-I${PROJECT_SOURCE_DIR}/include"
                 "-I${PROJECT_SOURCE_DIR}/tests" "${CMAKE_CURRENT_SOURCE_DIR}/operator_test.cpp")

add_library(query_correct_use OBJECT misuse.cpp)
target_link_libraries(query_correct_use PRIVATE dotcompute::dotcompute)
set(number 0)
foreach(message "write dc::if_else" "write dc::if_else" "convert it with dc::cast" "as in DC_FIELDS"
                "takes its parameters as `auto`" "a temporary would be gone" "decomposes into 2|2 elements")
  math(EXPR number "${number} + 1")
  add_test(NAME query_misuse_${number}
           COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only -DMISUSE=${number}
                   "-I${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp")
  set_tests_properties(query_misuse_${number} PROPERTIES PASS_REGULAR_EXPRESSION "(error|note): [^\n]*(${message})")
endforeach()
