#include "compiler/frontends/cpp/recorded_inputs.hpp"

#include <clang/Basic/IdentifierTable.h>
#include <clang/Lex/PPCallbacks.h>
#include <clang/Lex/Token.h>
#include <llvm/Support/MemoryBuffer.h>

namespace dc::compiler {
using namespace llvm;
namespace {

/// Gives Clang the very bytes whose digest was noted.
class ReadFile : public vfs::File {
 public:
  ReadFile(vfs::Status status, std::unique_ptr<MemoryBuffer> bytes)
      : status_(std::move(status)), bytes_(std::move(bytes)) {}

  ErrorOr<vfs::Status> status() override { return status_; }
  ErrorOr<std::unique_ptr<MemoryBuffer>> getBuffer(const Twine& name, std::int64_t, bool, bool) override {
    return MemoryBuffer::getMemBufferCopy(bytes_->getBuffer(), name);
  }
  std::error_code close() override { return {}; }

 private:
  vfs::Status status_;
  std::unique_ptr<MemoryBuffer> bytes_;
};

class Includes : public vfs::ProxyFileSystem {
 public:
  Includes(InputRecord& record, std::string main_file)
      : ProxyFileSystem(vfs::getRealFileSystem()), record_(record), main_file_(std::move(main_file)) {}

  // A folder that exists matters only through what is then sought in it.
  ErrorOr<vfs::Status> status(const Twine& name) override {
    const std::string path = name.str();
    auto found = ProxyFileSystem::status(path);
    if (path == main_file_) return found;
    if (!found) {
      record_.missed(path);
    } else if (!found->isDirectory()) {
      const bundle::Stamp before = bundle::stamp_of(path);
      record_.saw(path, before, bundle::contents_of(path));
    }
    return found;
  }

  ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine& name) override {
    const std::string path = name.str();
    const bundle::Stamp before = bundle::stamp_of(path);
    auto file = ProxyFileSystem::openFileForRead(path);
    if (!file) {
      record_.missed(path);
      return file;
    }
    const auto found = (*file)->status();
    if (found && found->isDirectory()) {
      record_.saw(path, before, bundle::kFolder);
      return file;
    }
    if (found && found->isRegularFile()) {
      // As a volatile file it is copied, where a mapping would show later edits.
      if (auto bytes = (*file)->getBuffer(path, -1, false, true)) {
        record_.saw(path, before, bundle::digest_of((*bytes)->getBuffer()));
        return std::unique_ptr<vfs::File>{std::make_unique<ReadFile>(*found, std::move(*bytes))};
      }
    }
    record_.used_time_or_stream();
    return file;
  }

 private:
  InputRecord& record_;
  std::string main_file_;
};

class LibrarySearch : public vfs::ProxyFileSystem {
 public:
  explicit LibrarySearch(InputRecord& record) : ProxyFileSystem(vfs::getRealFileSystem()), record_(record) {}

  // Each version has a folder, and counts once certain files are in it.
  vfs::directory_iterator dir_begin(const Twine& folder, std::error_code& error) override {
    vfs::directory_iterator version = ProxyFileSystem::dir_begin(folder, error);
    if (error) return version;
    record_.used_tool(folder.str());
    for (; !error && version != vfs::directory_iterator{}; version.increment(error)) {
      record_.used_tool(version->path().str());
    }
    return ProxyFileSystem::dir_begin(folder, error);
  }

 private:
  InputRecord& record_;
};

class TimeMacros : public clang::PPCallbacks {
 public:
  explicit TimeMacros(InputRecord& record) : record_(record) {}

  void MacroExpands(const clang::Token& token, const clang::MacroDefinition&, clang::SourceRange,
                    const clang::MacroArgs*) override {
    const StringRef name = token.getIdentifierInfo()->getName();
    if (name == "__TIME__" || name == "__DATE__" || name == "__TIMESTAMP__") record_.used_time_or_stream();
  }

 private:
  InputRecord& record_;
};

}  // namespace

IntrusiveRefCntPtr<vfs::FileSystem> record_includes(InputRecord& record, std::string main_file) {
  return makeIntrusiveRefCnt<Includes>(record, std::move(main_file));
}

IntrusiveRefCntPtr<vfs::FileSystem> record_library_search(InputRecord& record) {
  return makeIntrusiveRefCnt<LibrarySearch>(record);
}

std::unique_ptr<clang::PPCallbacks> record_time_macros(InputRecord& record) {
  return std::make_unique<TimeMacros>(record);
}

}  // namespace dc::compiler
