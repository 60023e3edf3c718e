#pragma once

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>

namespace dc::compiler {

/// LLVM's scalar evolution of a function, with all that it rests on.
struct Evolution {
  explicit Evolution(llvm::Function& function)
      : dominators(function),
        loops(dominators),
        known_functions(llvm::Triple{function.getParent()->getTargetTriple()}),
        library(known_functions),
        assumptions(function),
        scalars(function, library, assumptions, dominators, loops) {}

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::TargetLibraryInfoImpl known_functions;
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution scalars;
};

}  // namespace dc::compiler
