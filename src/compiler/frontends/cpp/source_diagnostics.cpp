#include "compiler/frontends/cpp/source_diagnostics.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/Basic/FileManager.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Path.h>

#include "compiler/frontends/cpp/kernels.hpp"

namespace dc::compiler {
using namespace clang;
namespace {

void report(ASTContext& context, DiagnosticsEngine::Level level, SourceLocation where, const std::string& message) {
  DiagnosticsEngine& engine = context.getDiagnostics();
  engine.Report(where, engine.getCustomDiagID(level, "%0")) << message;
}

/// The name under which Clang opened the file. Debug information splits an absolute path at the working directory.
std::string file_name(const llvm::DILocation& where) {
  if (where.getDirectory() == "." || llvm::sys::path::is_absolute(where.getFilename()))
    return where.getFilename().str();
  llvm::SmallString<128> path{where.getDirectory()};
  llvm::sys::path::append(path, where.getFilename());
  return path.str().str();
}

/// The place that a `#line` directive calls `where`.
SourceLocation find_renumbered(const SourceManager& sources, const llvm::DILocation& where) {
  for (unsigned i = 0; i < sources.local_sloc_entry_size(); ++i) {
    const SrcMgr::SLocEntry& entry = sources.getLocalSLocEntry(i);
    if (!entry.isFile() || !entry.getFile().hasLineDirectives()) continue;
    const FileID file = sources.getFileID(SourceLocation::getFromRawEncoding(entry.getOffset()));
    const unsigned lines = sources.getSpellingLineNumber(sources.getLocForEndOfFile(file));
    for (unsigned line = 1; line <= lines; ++line) {
      const SourceLocation location = sources.translateLineCol(file, line, std::max(where.getColumn(), 1U));
      const PresumedLoc presumed = sources.getPresumedLoc(location);
      if (presumed.getLine() == where.getLine() && StringRef{presumed.getFilename()}.ends_with(where.getFilename())) {
        return location;
      }
    }
  }
  return {};
}

}  // namespace

void report_error(ASTContext& context, SourceLocation where, const std::string& message) {
  report(context, DiagnosticsEngine::Error, where, message);
}

void report_warning(ASTContext& context, SourceLocation where, const std::string& message) {
  report(context, DiagnosticsEngine::Warning, where, message);
}

void report_note(ASTContext& context, SourceLocation where, const std::string& message) {
  report(context, DiagnosticsEngine::Note, where, message);
}

SourceLocation SourceDiagnostics::locate(const llvm::DILocation* where) const {
  if (where == nullptr || where->getLine() == 0) return {};
  SourceManager& sources = context_.getSourceManager();
  for (const std::string& name : {where->getFilename().str(), file_name(*where)}) {
    const OptionalFileEntryRef file = sources.getFileManager().getOptionalFileRef(name);
    if (!file) continue;
    const SourceLocation found =
        sources.translateFileLineCol(*file, where->getLine(), std::max(where->getColumn(), 1U));
    if (found.isValid() && sources.getPresumedLineNumber(found) == where->getLine()) return found;
  }
  return find_renumbered(sources, *where);
}

void SourceDiagnostics::error(const llvm::DILocation* where, const std::string& message) {
  const SourceLocation location = locate(where);
  report_error(context_, location, location.isValid() || where == nullptr ? message : describe(where) + ": " + message);
}

void SourceDiagnostics::note(const llvm::DILocation* where, const std::string& message) {
  report_note(context_, locate(where), message);
}

bool SourceDiagnostics::failed() const { return context_.getDiagnostics().hasErrorOccurred(); }

bool SourceDiagnostics::is_users(const llvm::DILocation* where) {
  if (where == nullptr || where->getLine() == 0) return false;
  // A build that names our folder with -I keeps these from being system headers.
  if (StringRef{file_name(*where)}.contains("include/dotcompute/kernel/")) return false;
  const SourceLocation location = locate(where);
  return location.isInvalid() || !context_.getSourceManager().isInSystemHeader(location);
}

std::string SourceDiagnostics::describe(const llvm::DILocation* where) {
  if (where == nullptr) return "<unknown>";
  if (const SourceLocation location = locate(where); location.isValid()) {
    return location.printToString(context_.getSourceManager());
  }
  return file_name(*where) + ":" + std::to_string(where->getLine()) + ":" + std::to_string(where->getColumn());
}

}  // namespace dc::compiler
