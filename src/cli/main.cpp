#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <iostream>
#include <map>

#include "bundle/source_targets.hpp"
#include "cli/commands.hpp"
#include "cli/errors.hpp"

namespace dc::cli {
namespace {

constexpr const char* kOverview = R"(Examples:
  dotcompute devices
  dotcompute run scale.cpp --grid 4 data=1,2,3,4 factor=2
  dotcompute compile scale.cpp --emit asm
  dotcompute profile --trace trace.json -- ./my_program input.dat

'dotcompute SUBCOMMAND --help' tells more. The exit status is 0 for success, 1 for a failed compile or run, and 2
for wrong usage.)";

constexpr const char* kCompileHelp = R"(What --emit makes:
  bundle      signatures, kernel IR and ready code, for 'dotcompute run' and dc::Runtime::load
  header      a C++ header with that bundle and typed handles to its kernels
  ir          kernel IR, as text
  asm         assembly for one CPU target (default: native)
  ptx         PTX for one CUDA target (default: sm_70)
  msl         Metal Shading Language, for Apple's GPUs or with --target msl for any
  opencl      OpenCL C 1.2
  signature   the kernels' parameters and attributes as JSON; FILE may be a bundle

Examples:
  dotcompute compile blur.cpp -DRADIUS=2 -o blur.dcb
  dotcompute compile blur.cpp --emit asm --target avx512
  dotcompute compile blur.cpp --explain
  dotcompute compile ops.metal --kernel softmax --kernel gemm --emit signature)";

constexpr const char* kRunHelp =
    R"(Each parameter of the kernel, apart from its dc::Context or its positions, needs a VALUE:
  FILE.npy      a NumPy array of the parameter's scalar type; for a struct, any array whose bytes fit;
                for a pointer to bytes, void, vectors or structs, any array
  zeros:COUNT   that many zeroed elements; zeros:HEIGHT,WIDTH for a Span2D, and likewise for a Span3D
  shared:COUNT  that many elements of shared memory for each group, for a dc::Shared, a threadgroup
                pointer or an extern __shared__ array
  1,2.5,-3      numbers; a struct takes one for each of its fields

Without --save and --json, the start and the end of each written buffer are printed.

Examples:
  dotcompute run scale.cpp --grid 4 data=1,2,3,4 factor=2
  dotcompute run add.cpp --grid 1000 a=a.npy b=b.npy sum=zeros:1000 --save sum=sum.npy --repeat 20 --json
  dotcompute run ops.metal --kernel softmax --constant causal=true --grid 256,40 --group 256 x=x.npy n=1000)";

constexpr const char* kProfileHelp =
    R"(It needs no rebuild, and covers every process of the program that uses the library. The report goes to the
standard error. If anything of ours goes to the standard output, the program's own goes to the standard error.
A program that is interrupted or crashes has a profile too. The exit status is 1 if it fails.

Examples:
  dotcompute profile -- ./my_program input.dat
  dotcompute profile --trace trace.json -- ./my_program      then open trace.json in Perfetto
  dotcompute profile --json -o profile.json -- ./my_program)";

/// Each use takes exactly one word, so that what follows is not swallowed.
CLI::Option* add_list(CLI::App& app, const char* name, std::vector<std::string>& list, const char* value,
                      const char* help) {
  return app.add_option(name, list, help)->allow_extra_args(false)->option_text(value);
}

std::string check_target(const std::string& name) {
  for (const char* known : {"default", "native", "scalar"}) {
    if (name == known) return "";
  }
  if (std::ranges::count(bundle::kSourceTargets, name) != 0) return "";
  const std::string isa = name.starts_with("macos-") ? name.substr(name.find('-') + 1) : name;
  for (const std::string cpu : {"sse2", "avx2", "avx512", "neon"}) {
    if (isa == cpu || isa == cpu + "-scalar") return "";
  }
  if (name.starts_with("sm_") && name.find_first_of("0123456789") == 3) return "";
  return "there is no target '" + name + "'";
}

void add_source(CLI::App& app, CompileOptions& options, const char* help) {
  app.add_option("FILE", options.name, help)->required()->option_text(" ");
  const std::string group = "Compile options";
  add_list(app, "-D", options.defines, "NAME[=VALUE]", "Define a macro")->group(group);
  add_list(app, "-I", options.include_paths, "FOLDER", "Look for included files there too")->group(group);
  add_list(app, "--constant", options.constants, "NAME=VALUE", "Set a function constant of Metal source")->group(group);
  app.add_option("-O", options.optimization, "Optimisation level (default: 3)")
      ->check(CLI::IsMember({"0", "1", "2", "3"}))
      ->take_last()
      ->option_text("0..3")
      ->group(group);
  app.add_flag("-g", options.debug_info, "Describe variables to a debugger")->group(group);
  app.add_flag("--fast-math", options.fast_math, "Allow reassociation and approximate functions")->group(group);
  add_list(app, "--target", options.targets, "NAME",
           "Build for this target; may be repeated. sse2, avx2, avx512, neon, each\n"
           "also with macos- before or -scalar after it;\n"
           "native or scalar for this CPU; sm_XX for CUDA;\n"
           "msl, msl-simd32; opencl, opencl-pocl; default")
      ->check(check_target)
      ->group(group);
}

Emit parse_emit(const std::string& name) {
  static const std::map<std::string, Emit> kKinds = {
      {"bundle", Emit::Bundle}, {"header", Emit::Header}, {"ir", Emit::Ir},         {"asm", Emit::Asm},
      {"ptx", Emit::Ptx},       {"msl", Emit::Msl},       {"opencl", Emit::Opencl}, {"signature", Emit::Signature}};
  if (kKinds.contains(name)) return kKinds.at(name);
  throw UsageError{"--emit " + name + ": the kinds are bundle, header, ir, asm, ptx, msl, opencl and signature"};
}

void add_compile(CLI::App& parent, CompileCommand& command) {
  CLI::App& app = *parent.add_subcommand("compile", "Compile a file of kernels")->footer(kCompileHelp);
  CLI::Option* emit = app.add_option_function<std::string>(
                             "--emit", [&](const std::string& name) { command.emit = parse_emit(name); },
                             "What to make (default: bundle)")
                          ->option_text("KIND");
  app.add_flag_callback(
         "--explain", [&] { command.emit = Emit::Explanation; },
         "Instead, say by source line what is uniform, consecutive or a gather on a CPU")
      ->excludes(emit);
  app.add_option("-o,--output", command.output,
                 "Where to write it; - is the standard output, where text goes by default.\n"
                 "A bundle goes to NAME.dcb in the current folder")
      ->option_text("OUT");
  app.add_option("--namespace", command.handle_namespace, "Of the handles in a header (default: kernels)")
      ->option_text("NAME");
  add_list(app, "--kernel", command.options.kernels, "NAME", "Compile only this kernel; may be repeated");
  add_source(app, command.options, "Source: C++, Metal (.metal) or CUDA (.cu)");
  app.callback([&] { compile(command); });
}

void add_run(CLI::App& parent, RunCommand& command) {
  CLI::App& app = *parent.add_subcommand("run", "Run a kernel on numbers or .npy files")->footer(kRunHelp);
  app.add_option("--kernel", command.kernel, "Which kernel, if the file has several")->option_text("NAME");
  app.add_option("--device", command.device, "Such as cpu or cuda:1 (default: the best)")->option_text("SPEC");
  app.add_option("--grid", command.grid, "Work-items along each axis; required")->required()->option_text("X[,Y[,Z]]");
  app.add_option("--group", command.group,
                 "Work-items in a group (default: the kernel's own, or what suits the device)")
      ->option_text("X[,Y[,Z]]");
  add_list(app, "--save", command.saves, "PARAM=OUT.npy", "Write a buffer as it is after one run; may be repeated");
  app.add_option("--repeat", command.repeat, "Time N more runs on the same input, and report their median")
      ->check(CLI::Range(1, 100'000'000))
      ->option_text("N");
  app.add_flag("--json", command.json, "Print one JSON object");
  app.add_flag("--check", command.check,
               "Look for indices out of bounds; on the CPU also for races and misused barriers");
  add_source(app, command.options, "Source: C++, Metal (.metal) or CUDA (.cu); or a bundle");
  app.add_option("ARGUMENTS", command.values, "One for each parameter, in any order")->option_text("PARAM=VALUE...");
  app.callback([&] { run(command); });
}

void add_profile(CLI::App& parent, ProfileCommand& command) {
  CLI::App& app =
      *parent.add_subcommand("profile", "Run a program, and tell where its time goes")->footer(kProfileHelp);
  CLI::Option* trace = app.add_option("--trace", command.trace, "Also write a timeline in Chrome's trace format")
                           ->option_text("OUT.json");
  app.add_option("--trace-capacity", command.trace_capacity, "Activities of a process that it holds (default: 100000)")
      ->check(CLI::Range(1, 100'000'000))
      ->needs(trace)
      ->option_text("N");
  app.add_flag("--json", command.json, "Print one JSON object, to the standard output");
  app.add_option("-o,--output", command.output, "Write the report there; - is the standard output")->option_text("OUT");
  // Only for the help, and to catch a program that lacks its "--".
  app.add_option("PROGRAM", "After --, with its arguments")
      ->expected(0, -1)
      ->allow_extra_args()
      ->option_text("ARGS...");
  app.callback([&] {
    if (command.program.empty() || app.count("PROGRAM") != 0) {
      throw UsageError{"profile: put the program after '--', as in: dotcompute profile -- ./my_program input.dat"};
    }
    profile(command);
  });
}

void add_cache(CLI::App& parent, bool& json) {
  CLI::App& app = *parent.add_subcommand("cache", "Show or empty the cache of compiled kernels");
  app.footer("DOTCOMPUTE_CACHE_DIR names the folder.")->require_subcommand(1);
  app.add_subcommand("info", "Show the folder, what it holds, and its limits")
      ->callback([&] { show_cache(json); })
      ->add_flag("--json", json, "Print one JSON object");
  app.add_subcommand("clear", "Delete the entries, and no other file")
      ->callback([&] { clear_cache(json); })
      ->add_flag("--json", json, "Print one JSON object");
}

void add_selftest(CLI::App& parent, std::string& device) {
  CLI::App& app = *parent.add_subcommand("selftest", "Check each device's results against the host's");
  app.footer("The exit status is 1 if a check fails. A bug report should hold the whole output.");
  app.add_option("--device", device, "Only this one, such as cpu or metal:0")->option_text("SPEC");
  app.callback([&] { run_selftest(device); });
}

int execute(int argc, char** argv) {
  CLI::App app{"Compiles C++, Metal and CUDA kernels, and runs them on every SIMD lane of the CPU or on a GPU.",
               "dotcompute"};
  app.footer(kOverview)->require_subcommand(1)->set_version_flag("--version", "dotcompute " DOTCOMPUTE_VERSION);
  app.get_formatter()->column_width(30);
  bool json = false;
  app.add_subcommand("devices", "List the devices, and the back ends that have none")
      ->footer("")
      ->callback([&] { list_devices(json); })
      ->add_flag("--json", json, "Print one JSON object");
  CompileCommand compile_command;
  add_compile(app, compile_command);
  RunCommand run_command;
  add_run(app, run_command);
  ProfileCommand profile_command;
  add_profile(app, profile_command);
  // The parser would take some of the program's words for its own, and "[a,b]" for a list.
  if (argc > 1 && std::string_view{argv[1]} == "profile") {
    char** dashes = std::find(argv, argv + argc, std::string_view{"--"});
    profile_command.program.assign(std::min(dashes + 1, argv + argc), argv + argc);
    argc = static_cast<int>(dashes - argv);
  }
  add_cache(app, json);
  std::string device;
  add_selftest(app, device);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    if (!app.get_subcommands().empty()) {
      throw UsageError{error.what() + ("; see 'dotcompute " + app.get_subcommands().front()->get_name() + " --help'")};
    }
    throw UsageError{(argc < 2 ? "no command is given" : "this version has no command '" + std::string{argv[1]} + "'") +
                     "; use devices, compile, run, profile, cache or selftest, or see 'dotcompute --help'"};
  }
  return 0;
}

int fail(int status, std::string_view message) {
  std::cerr << "dotcompute: error: " << message << (message.ends_with('\n') ? "" : "\n");
  return status;
}

}  // namespace
}  // namespace dc::cli

int main(int argc, char** argv) {
  using namespace dc::cli;
  // As failed writes, rather than a sudden end, these leave no unfinished copies of output files behind.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int status = execute(argc, argv);
    return std::cout.flush() ? status : fail(1, "cannot write to the standard output");
  } catch (const UsageError& error) {
    return fail(2, error.what());
  } catch (const std::bad_alloc&) {
    return fail(1, "out of memory");
  } catch (const std::exception& error) {
    return fail(1, error.what());
  }
}
