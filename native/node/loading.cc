#include "native/node/loading.h"

#include <atomic>
#include <set>
#include <utility>

#if __has_include(<malloc.h>)
#include <malloc.h>
#endif

#include "engine/api/experimental/hosting.h"

namespace twinfer::node {
namespace {

using experimental::ByteSource;

constexpr uint64_t kMostReports = 100;

/// A path, or else blocks of one size.
struct GivenFile {
  std::string place;
  std::vector<std::string> locations;
  std::optional<std::string> path;
  std::vector<std::span<std::byte>> blocks;
  uint64_t size = 0;
  uint64_t block_size = 0;
};

GivenFile given_file(const Napi::Value& file) {
  GivenFile given{Js::text_at(file, "place")};
  if (const Napi::Value locations = Js::at(file, "locations"); locations.IsArray())
    given.locations = Js::list_of(locations, Js::text_of);
  const Napi::Value content = Js::at(file, "content");
  if (content.IsString()) {
    given.path = Js::text_of(content);
  } else {
    given.blocks = Js::list_of(Js::at(content, "blocks"), Js::bytes_of);
    given.size = static_cast<uint64_t>(Js::number_at(content, "size"));
    given.block_size = static_cast<uint64_t>(Js::number_at(content, "blockSize"));
  }
  return given;
}

ByteSource source_of_blocks(const GivenFile& file) {
  return {file.size, [&file](uint64_t offset, std::span<std::byte> into) {
            while (!into.empty()) {
              const auto rest =
                  file.blocks[offset / file.block_size].subspan(offset % file.block_size);
              const size_t count = std::min(into.size(), rest.size());
              std::ranges::copy(rest.first(count), into.begin());
              into = into.subspan(count);
              offset += count;
            }
          }};
}

struct Progress {
  uint64_t loaded = 0;
  uint64_t total = 0;
};

class Loading final : public Napi::AsyncProgressWorker<Progress> {
 public:
  Loading(Runtime runtime, const Napi::Value& files, SessionOptions options,
          const Napi::Function& on_progress, UseFiles use)
      : AsyncProgressWorker(files.Env(), "twinfer.load"),
        runtime_(std::move(runtime)),
        options_(std::move(options)),
        use_(std::move(use)),
        model_(given_file(Js::at(files, "model"))),
        external_(Js::list_of(Js::at(files, "external"), given_file)),
        files_(Napi::Persistent(files.As<Napi::Object>())),
        on_progress_(Napi::Persistent(on_progress)),
        deferred_(files.Env()) {}

  [[nodiscard]] Napi::Promise promise() const { return deferred_.Promise(); }

 private:
  void Execute(const ExecutionProgress& reports) override {
    reports_ = &reports;
    error_ = failure_of([&] {
      const ByteSource model = open(model_);
      std::vector<ExternalFile> second_names;
      for (const GivenFile& file : external_) {
        const ByteSource source = open(file);
        for (const std::string& location : file.locations) {
          (&location == file.locations.data() ? options_.external_files : second_names)
              .push_back({location, source.size, source.read});
        }
      }
      // The engine takes the first that fits, so no file's second name hides another's first.
      std::ranges::move(second_names, std::back_inserter(options_.external_files));
      outcome_ = use_(model, options_);
    });
    options_.external_files.clear();
  }

  void OnProgress(const Progress* progress, size_t count) override {
    if (count > 0 && !has_ended_) report(*progress);
  }

  void OnOK() override {
    const Js js{Env()};
    has_ended_ = true;
    if (!error_) report({progress_.total, progress_.total});
    deferred_.Resolve(error_ ? js.failure(*error_) : outcome_(js));
  }

  void report(const Progress& progress) {
    const Js js{Env()};
    is_cancelled_ =
        on_progress_.Call({js.number(progress.loaded), js.number(progress.total)}).ToBoolean();
  }

  ByteSource open(const GivenFile& file) {
    ByteSource source =
        file.path ? experimental::open_file(runtime_, *file.path) : source_of_blocks(file);
    progress_.total += source.size;
    return watched(std::move(source), file.place + ": ");
  }

  ByteSource watched(ByteSource source, const std::string& place) {
    source.read = [this, place, read = source.read](uint64_t offset, std::span<std::byte> into) {
      if (const auto error = failure_of([&] { read(offset, into); }))
        throw Error(error->code(), place + error->what());
      advance(into.size());
    };
    if (!source.open_beside) return source;
    source.open_beside = [this, open = source.open_beside](const std::string& location) {
      ByteSource file = open(location);
      if (found_beside_.insert(location).second) progress_.total += file.size;
      return watched(std::move(file), "");
    };
    return source;
  }

  /// Some bytes are read twice, so only the end reaches the total.
  void advance(size_t bytes) {
    if (is_cancelled_) throw Error(ErrorCode::cancelled, "the load was cancelled");
    progress_.loaded += bytes;
    if (progress_.loaded < next_report_ || progress_.loaded >= progress_.total) return;
    next_report_ = progress_.loaded + progress_.total / kMostReports;
    reports_->Send(&progress_, 1);
  }

  Runtime runtime_;
  SessionOptions options_;
  UseFiles use_;
  GivenFile model_;
  std::vector<GivenFile> external_;
  std::set<std::string> found_beside_;

  const ExecutionProgress* reports_ = nullptr;
  Progress progress_;
  uint64_t next_report_ = 0;
  std::atomic<bool> is_cancelled_ = false;
  bool has_ended_ = false;
  std::optional<Error> error_;
  Outcome outcome_;

  Napi::ObjectReference files_;
  Napi::FunctionReference on_progress_;
  Napi::Promise::Deferred deferred_;
};

class Freeing final : public Napi::AsyncWorker {
 public:
  Freeing(Napi::Env env, std::shared_ptr<void> held)
      : AsyncWorker(env, "twinfer.release"), held_(std::move(held)), deferred_(env) {}

  [[nodiscard]] Napi::Promise promise() const { return deferred_.Promise(); }

 private:
  void Execute() override {
    held_.reset();
#ifdef __GLIBC__
    // It would keep a model's smaller weights for its own next use.
    malloc_trim(0);
#endif
  }

  void OnOK() override { deferred_.Resolve(Env().Undefined()); }

  std::shared_ptr<void> held_;
  Napi::Promise::Deferred deferred_;
};

/// A worker deletes itself when it has ended.
template <class Worker, class... Arguments>
Napi::Promise start(Arguments&&... arguments) {
  auto worker = std::make_unique<Worker>(std::forward<Arguments>(arguments)...);
  worker->Queue();
  return worker.release()->promise();
}

}  // namespace

Napi::Promise with_files(const Runtime& runtime, const Napi::Value& files, SessionOptions options,
                         const Napi::Function& on_progress, UseFiles use) {
  return start<Loading>(runtime, files, std::move(options), on_progress, std::move(use));
}

Napi::Promise free_off_loop(Napi::Env env, std::shared_ptr<void> held) {
  return start<Freeing>(env, std::move(held));
}

}  // namespace twinfer::node
