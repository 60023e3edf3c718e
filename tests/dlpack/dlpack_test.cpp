#include <dlpack/dlpack.h>

#include <future>
#include <memory>

#include "kernels.dc.hpp"
#include "support/discrete.hpp"
#include "support/expectations.hpp"

// Debian's header is older than this struct.
#ifndef DLPACK_MAJOR_VERSION
struct DLManagedTensorVersioned {
  struct {
    std::uint32_t major, minor;
  } version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned*);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
#endif

namespace dc::test {
namespace {

class Tensors : public DeviceTest {};
DC_TEST_ON_EVERY_BACKEND(Tensors);

template <class Tensor>
auto owned(Tensor* tensor) {
  return std::shared_ptr<Tensor>{tensor, [](Tensor* done) { done->deleter(done); }};
}

std::span<float> elements_of(const DLTensor& tensor) {
  return {static_cast<float*>(tensor.data), static_cast<std::size_t>(tensor.shape[0])};
}

/// Of another library, in the host's memory.
struct HostTensor {
  std::vector<float> values{1, 2, 3, 4, 5, 6};
  std::vector<Index> shape{2, 3};
  int deletions = 0;
  DLManagedTensorVersioned managed{{1, 0},
                                   this,
                                   [](auto* self) { ++static_cast<HostTensor*>(self->manager_ctx)->deletions; },
                                   0,
                                   {values.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data(), nullptr, 0}};
};

TEST_P(Tensors, OneOfTheHostGetsItsResultsAndIsDeletedOnce) {
  HostTensor tensor;
  {
    const View<float> part = from_dlpack<float>(queue(), &tensor.managed).slice(1, 4);
    queue().launch(kernels::increase, Grid{4}, part, 10.0F);
    EXPECT_EQ(tensor.deletions, 0);
  }
  EXPECT_EQ(tensor.deletions, 1);
  EXPECT_THAT(tensor.values, ElementsAre(1, 12, 13, 14, 15, 6));
}

TEST_P(Tensors, AnExportThatIsImportedIsTheSameMemory) {
  Buffer<float> buffer = runtime().buffer<float>({1, 2, 3, 4, 5, 6, 7, 8});
  queue().launch(kernels::increase, Grid{8}, buffer, 10.0F);
  {
    auto* tensor = to_dlpack<DLManagedTensor>(queue(), buffer.view(2, 4).slice(0, 1, 2, 2));
    EXPECT_THAT(std::span(tensor->dl_tensor.strides, 2), ElementsAre(4, 1));
    EXPECT_EQ(tensor->dl_tensor.device.device_type == kDLCUDA, GetParam().backend == "cuda");
    queue().launch(kernels::number, Grid{2, 2}, from_dlpack<float, 2>(queue(), tensor));
  }
  EXPECT_THAT(buffer.to_vector(), ElementsAre(11, 12, 14, 14, 15, 26, 28, 18));
}

TEST_P(Tensors, OneInManagedMemoryNeedsACudaQueue) {
  HostTensor tensor;
  tensor.managed.dl_tensor.device = {kDLCUDAManaged, 0};
  if (GetParam().backend != "cuda") {
    EXPECT_THAT([&] { from_dlpack<float>(queue(), &tensor.managed); }, refuses("DLPack's type 13"));
    return;
  }
  Buffer<float> unified = queue().buffer<float>(6, Memory::Unified);
  fill(queue(), unified, 1.0F);
  {
    const auto exported = owned(to_dlpack(queue(), unified));
    tensor.managed.dl_tensor.data = exported->dl_tensor.data;
    queue().launch(kernels::increase, Grid{6}, from_dlpack<float>(queue(), &tensor.managed), 10.0F);
    EXPECT_EQ(tensor.deletions, 1);
  }
  EXPECT_THAT(unified.to_vector(), ElementsAre(11, 11, 11, 11, 11, 11));
}

TEST_P(Tensors, ShapesAndConstness) {
  const Buffer<float> buffer = runtime().buffer<float>(24).named("cube");
  const auto tensor = owned(to_dlpack(queue(), buffer, {2, 1, 3, 4}));
  EXPECT_EQ(tensor->flags, 1);
  EXPECT_THAT(std::span(tensor->dl_tensor.strides, 4), ElementsAre(12, 12, 4, 1));
  EXPECT_THAT([&] { from_dlpack<float>(queue(), tensor.get()); }, refuses("read-only"));
  EXPECT_THAT([&] { owned(to_dlpack(queue(), buffer, {5, 5})); }, refuses("(5, 5) does not fit 'cube'"));
  EXPECT_THAT([&] { owned(to_dlpack(queue(), buffer, {-4, -6})); }, refuses("does not fit"));

  const auto planes =
      from_dlpack<const float, 3>(queue(), to_dlpack(queue(), buffer.view(2, 2, 2, Stride{9}, Stride{3})));
  EXPECT_EQ(planes.plane_stride(), 9);
  EXPECT_EQ(planes.row_stride(), 3);
  EXPECT_TRUE(from_dlpack<int>(queue(), to_dlpack(queue(), Buffer<int>{})).empty());
}

TEST_P(Tensors, TwoImportsMayOverlapOnlyForReading) {
  HostTensor left;
  HostTensor right;
  Index strides[] = {3, 1};
  for (HostTensor* crop : {&left, &right}) {
    crop->shape[1] = 1;
    crop->managed.dl_tensor.strides = strides;
  }
  right.managed.dl_tensor.data = &left.values[1];
  {
    const auto kept = from_dlpack<const float, 2>(queue(), &left.managed);
    EXPECT_THAT(([&] { from_dlpack<float, 2>(queue(), &right.managed); }), refuses("overlaps"));
    EXPECT_THAT((from_dlpack<const float, 2>(queue(), &right.managed).to_vector()), ElementsAre(2, 5));
  }
  EXPECT_EQ((from_dlpack<float, 2>(queue(), &right.managed).height()), 2);
  EXPECT_EQ(right.deletions, 2);
}

TEST(ImportedTensors, ComeInAgainOnlyWhereTheyAreExported) {
  const Queue queue = Runtime{options()}.device("cpu").queue();
  HostTensor first;
  HostTensor again;
  again.managed.dl_tensor.data = first.values.data();
  const auto importing = [&] {
    queue.launch(kernels::increase, Grid{6}, from_dlpack<float>(queue, &again.managed), 1.F);
  };
  Buffer<float> buffer = from_dlpack<float>(queue, &first.managed);
  {
    const auto part = owned(to_dlpack(queue, buffer.slice(0, 5)));
    EXPECT_THAT(importing, refuses("overlaps"));
    const auto all = owned(to_dlpack(queue, buffer));
    importing();
    const Buffer<float> second = from_dlpack<float>(queue, &again.managed);
    EXPECT_THAT(importing, refuses("overlaps"));
  }
  EXPECT_THAT(importing, refuses("overlaps"));
  EXPECT_THAT(buffer.to_vector(), ElementsAre(2, 3, 4, 5, 6, 7));
}

TEST(ImportedTensors, StayOnLoanWhileASecondImportHasThem) {
  const Runtime runtime{options()};
  const Queue host = runtime.device("cpu").queue();
  const Queue apart = runtime.device("discrete").queue();
  HostTensor first;
  HostTensor again;
  again.managed.dl_tensor.data = first.values.data();
  Buffer<float> buffer = from_dlpack<float>(host, &first.managed);
  auto exported = owned(to_dlpack(host, std::as_const(buffer)));
  Buffer<float> second = from_dlpack<float>(host, &again.managed);
  exported.reset();
  EXPECT_THAT([&] { apart.launch(kernels::increase, Grid{6}, buffer, 1.F); }, refuses("in another memory"));
  apart.launch(kernels::increase, Grid{6}, second, 1.F);
  second = {};
  apart.launch(kernels::increase, Grid{6}, buffer, 1.F);
  buffer = {};
  EXPECT_THAT(first.values, ElementsAre(3, 4, 5, 6, 7, 8));
  EXPECT_EQ(first.deletions + again.deletions, 2);
}

TEST(ImportedTensors, OneThatOwnsTheMemoryIsNotGivenUpForAView) {
  const Runtime runtime{options()};
  const Queue queue = runtime.device("cpu").queue();
  for (const bool is_exported : {false, true}) {
    HostTensor owner;
    HostTensor view;
    view.managed.dl_tensor.data = owner.values.data();
    if (is_exported) view.managed.deleter = nullptr;
    const View<const float> first = from_dlpack<const float>(queue, &view.managed);
    const auto exported = is_exported ? owned(to_dlpack(queue, first)) : nullptr;
    View<const float> second = from_dlpack<const float>(queue, &owner.managed);
    EXPECT_EQ(owner.deletions, 0);
    second = {};
    EXPECT_EQ(owner.deletions, 1);
  }
}

TEST(ImportedTensors, AWriterWaitsForTheReadersThatAnExportHasLeftAlone) {
  const Runtime runtime{options()};
  const Queue queue = runtime.device("cpu").queue();
  HostTensor first;
  HostTensor again;
  again.managed.dl_tensor.data = first.values.data();
  const View<const float> read = from_dlpack<const float>(queue, &first.managed);
  const auto exported = owned(to_dlpack(queue, read));
  {
    const auto view = read.read();
    EXPECT_THAT([&] { from_dlpack<float>(queue, &again.managed); }, refuses("overlaps"));
  }
  Buffer<float> seen = runtime.buffer<float>(6);
  Buffer<float> ballast = runtime.buffer<float>(1 << 20);
  for (int i = 0; i < 100; ++i) queue.launch(kernels::increase, Grid{1 << 20}, ballast, 1.F);
  copy(queue, read, seen);
  from_dlpack<float>(queue, &again.managed).write()[0] = 100;
  EXPECT_THAT(seen.to_vector(), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(ImportedTensors, OneThatAnotherThreadIsDroppingGetsItsResultsFirst) {
  const Runtime runtime{options()};
  const Queue queue = runtime.device("cpu").queue();
  HostTensor first;
  HostTensor again;
  again.managed.dl_tensor.data = first.values.data();
  Buffer<float> dropped = from_dlpack<float>(queue, &first.managed);
  Buffer<float> ballast = runtime.buffer<float>(1 << 20);
  for (int i = 0; i < 500; ++i) queue.launch(kernels::increase, Grid{1 << 20}, ballast, 1.F);
  queue.launch(kernels::increase, Grid{6}, dropped, 10.F);
  const auto dropping = std::async(std::launch::async, [&] { dropped = {}; });
  std::vector<float> found;
  EXPECT_TRUE(eventually([&] {
    try {
      found = from_dlpack<float>(queue, &again.managed).to_vector();
      return true;
    } catch (const ArgumentError&) {
      return false;
    }
  }));
  dropping.wait();
  EXPECT_THAT(found, ElementsAre(11, 12, 13, 14, 15, 16));
}

TEST_P(Tensors, AChainOfCallsInPlaceKeepsNoLinks) {
  constexpr int kCalls = 2000;
  auto* tensor = to_dlpack(queue(), runtime().buffer<float>(4));
  static int deletions = 0;
  static auto* const deleter = tensor->deleter;
  deletions = 0;
  for (int call = 0; call < kCalls; ++call) {
    tensor->deleter = [](DLManagedTensorVersioned* done) {
      ++deletions;
      deleter(done);
    };
    Buffer<float> values = from_dlpack<float>(queue(), tensor);
    queue().launch(kernels::increase, Grid{4}, values, 1.F);
    tensor = to_dlpack(queue(), values);
  }
  EXPECT_EQ(deletions, kCalls - 1);
  EXPECT_THAT(from_dlpack<float>(queue(), tensor).to_vector(), Each(kCalls));
  EXPECT_EQ(deletions, kCalls);
}

TEST_P(Tensors, ThreadsMayExportOneBufferAtOnce) {
  Buffer<float> buffer = runtime().buffer<float>(1 << 16);
  for (int round = 0; round < 20; ++round) {
    queue().launch(kernels::increase, Grid{buffer.size()}, buffer, 1.0F);
    const auto exporting = [&, on = runtime().device("cpu").queue()] {
      return elements_of(owned(to_dlpack(on, buffer))->dl_tensor).back();
    };
    std::future<float> other = std::async(std::launch::async, exporting);
    EXPECT_EQ(exporting(), round + 1);
    EXPECT_EQ(other.get(), round + 1);
  }
}

TEST_P(Tensors, AnOpenViewKeepsAnExportOut) {
  Buffer<float> buffer = runtime().buffer<float>(4);
  const auto view = buffer.read();
  EXPECT_THAT([&] { owned(to_dlpack(queue(), buffer)); }, refuses("to_dlpack", "host view"));
  EXPECT_EQ(owned(to_dlpack(queue(), std::as_const(buffer)))->flags, 1);
}

TEST(BadTensors, AreRefusedAndStayTheCallers) {
  const Queue queue = Runtime{options()}.device("cpu").queue();
  const auto expect_refusal = [&](const std::string& message, auto spoil) {
    HostTensor tensor;
    spoil(tensor.managed, tensor.managed.dl_tensor);
    EXPECT_THAT([&] { from_dlpack<float>(queue, &tensor.managed); }, refuses("from_dlpack: ", message));
    EXPECT_EQ(tensor.deletions, 0);
  };
  Index strides[] = {4, 1};
  expect_refusal("DLPack 2", [](auto& managed, DLTensor&) { managed.version.major = 2; });
  expect_refusal("holds int32", [](auto&, DLTensor& t) { t.dtype.code = kDLInt; });
  expect_refusal("vectors of 4 float32", [](auto&, DLTensor& t) { t.dtype.lanes = 4; });
  expect_refusal("on cuda:3, but the queue is of cpu:0", [](auto&, DLTensor& t) { t.device = {kDLCUDA, 3}; });
  expect_refusal("negative size", [](auto&, DLTensor& t) { t.shape[0] = -2; });
  expect_refusal("2^63", [](auto&, DLTensor& t) { t.shape[0] = t.shape[1] = Index{1} << 40; });
  expect_refusal("no shape", [](auto&, DLTensor& t) { t.shape = nullptr; });
  expect_refusal("data is null", [](auto&, DLTensor& t) { t.data = nullptr; });
  expect_refusal("not aligned", [](auto&, DLTensor& t) { t.byte_offset = 2; });
  expect_refusal("without gaps", [&](auto&, DLTensor& t) { t.strides = strides; });
}

/// The test plugin's memory is separate, but the host can reach it as another library's kernel would.
TEST(ExportedMemory, ShowsTheOtherLibrarysWritesEverywhereAndStaysPut) {
  const WithDiscrete small{{.memory_bytes = 1 << 20}};
  const Runtime runtime{options()};
  const Queue queue = runtime.device("discrete:0").queue();
  const Queue other = runtime.device("discrete:1").queue();
  Buffer<float> buffer = runtime.buffer<float>(150'000).named("shared");

  auto tensor = owned(to_dlpack(queue, buffer));
  EXPECT_EQ(static_cast<int>(tensor->dl_tensor.device.device_type), kDiscreteDlpackType);
  const std::span<float> theirs = elements_of(tensor->dl_tensor);
  for (const float value : {1.0F, 2.0F, 3.0F}) {
    theirs[0] = value;
    EXPECT_EQ(buffer.read()[0], value);
  }
  queue.launch(kernels::increase, Grid{1}, buffer, 10.0F).wait();
  EXPECT_EQ(theirs[0], 13);

  EXPECT_THAT([&] { fill(other, buffer, 0); }, refuses("'shared' in another memory", "on discrete:0"));
  EXPECT_THAT([&] { (void)buffer.write(); }, refuses("delete that tensor first"));
  EXPECT_THAT([&] { owned(to_dlpack(other, std::as_const(buffer))); }, refuses("cannot export"));
  EXPECT_THROW(queue.buffer<float>(150'000), OutOfMemoryError);

  EXPECT_EQ(buffer.read()[1], 0);
  theirs[1] = 7;
  tensor.reset();
  EXPECT_EQ(buffer.write()[1], 7);
}

TEST(ExportedMemory, IsReadAfreshByEachRunOfAGraph) {
  const Runtime runtime{options()};
  const Queue queue = runtime.device("discrete").queue();
  Buffer<float> buffer = runtime.buffer<float>(4);
  Buffer<float> seen = runtime.buffer<float>(4);
  const Graph graph{queue.device()};
  copy(graph, buffer, seen);
  graph.launch(kernels::increase, Grid{4}, seen, 1.0F);
  const auto tensor = owned(to_dlpack(runtime.device("cpu").queue(), buffer));
  for (const float value : {1.0F, 2.0F, 3.0F}) {
    elements_of(tensor->dl_tensor)[2] = value;
    for (int run = 0; run < 2; ++run) queue.run(graph).wait();
  }
  EXPECT_THAT(seen.to_vector(), ElementsAre(1, 1, 4, 1));
}

}  // namespace
}  // namespace dc::test
