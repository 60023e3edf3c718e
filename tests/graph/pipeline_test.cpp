#include <atomic>

#include "pipeline_fixture.hpp"

namespace dc::test {
namespace {

class Pipelines : public GraphTest {
 protected:
  /// From a count to the numbers from 11 on.
  Pipeline chain(PipelineOptions own = {}) {
    own.device = GetParam().device();
    const Pipeline pipeline{runtime(), std::move(own)};
    pipeline.inputs(kNumber);
    pipeline.outputs(kDone);
    pipeline.add_kernel("second", kernels::add, kMiddle, kMiddle, created(kDone), 10);
    pipeline.add_kernel("first", kernels::add, kRaw, kRaw, created(kMiddle), 1);
    const auto load = [](StageContext& context) { context.set(kRaw, context.buffer(ramp(context.get(kNumber)))); };
    pipeline.add("load", load).reads(kNumber).writes(kRaw);
    return pipeline;
  }
};
DC_TEST_ON_EVERY_BACKEND(Pipelines);

TEST_P(Pipelines, FuseKernelsAcrossStagesForInputsOfAnySize) {
  const Pipeline pipeline = chain();
  for (const int count : {1000, 33, 0}) {
    const PipelineResult result = pipeline.run(PortValues{}.set(kNumber, count));
    EXPECT_EQ(result.get(kDone).to_vector(), ramp(count, 11));
    ASSERT_THAT(result.graphs, SizeIs(1));
    EXPECT_EQ(result.graphs[0].vanished, count == 0 ? 0U : 1U);
    EXPECT_EQ(result.peak_bytes, 2 * sizeof(int) * count);
    EXPECT_FALSE(result.outputs.has(kMiddle));
  }
}

TEST_P(Pipelines, MakeBuffersAsAQueueDoes) {
  const auto make = [](StageContext& context) {
    fill(context.work(), context.buffer<int>(3, uninitialized), 9);  // Its memory is the next to be used.
    Buffer<int> values = context.buffer<int>(3);
    copy(context.work(), context.buffer<int>({5}), values.slice(1, 1));
    context.set(kDone, values);
  };
  for (const bool is_recorded : {false, true}) {
    const Pipeline pipeline{runtime(), {.device = GetParam().device()}};
    pipeline.outputs(kDone);
    (is_recorded ? pipeline.add_recorded("make", make) : pipeline.add("make", make)).writes(kDone);
    for (int run = 0; run < 2; ++run) EXPECT_THAT(pipeline.run().get(kDone).to_vector(), ElementsAre(0, 5, 0));
  }
}

TEST_P(Pipelines, HaveASwitchForEachOptimisation) {
  const auto run = [&](const PipelineOptions& own) {
    PipelineResult result = chain(own).run(PortValues{}.set(kNumber, 100));
    EXPECT_EQ(result.get(kDone).to_vector(), ramp(100, 11));
    return result;
  };
  EXPECT_THAT(run({.fusion = false}).graphs.at(0).steps, SizeIs(2));
  const PipelineResult plain = run({.fusion = false, .memory_reuse = false});
  EXPECT_THAT(plain.graphs, SizeIs(2));
  EXPECT_EQ(plain.peak_bytes, 1200U);

  for (const bool merging : {true, false}) {
    const Pipeline pipeline{runtime(), {.device = GetParam().device(), .parallel_merging = merging}};
    pipeline.inputs(kRaw);
    pipeline.outputs(kMiddle, kDone);
    pipeline.add_kernel("left", kernels::mirror, Grid{8}, kRaw, created(kMiddle));
    pipeline.add_kernel("right", kernels::add, Grid{8}, kRaw, created(kDone), 1);
    const PipelineResult result = pipeline.run(PortValues{}.set(kRaw, counting(8)));
    EXPECT_THAT(result.graphs, SizeIs(merging ? 1 : 2));
    EXPECT_EQ(result.get(kMiddle).to_vector(), reversed(ramp(8)));
    EXPECT_EQ(result.get(kDone).to_vector(), ramp(8, 1));
  }
}

TEST_P(Pipelines, MixQueriesClassesAndDevices) {
  struct Total final : Stage {
    void declare(StageBuilder& stage) const override { stage.reads(even).writes(kLast).metadata("unit", "apples"); }
    void run(StageContext& context) override {
      context.set(kLast, query(context.queue(), context.get(even)).sum());
      context.metric("rows", static_cast<double>(context.get(even).size()));
    }
    Port<Counted<int>> even{"even"};
  };
  const auto total = std::make_shared<Total>();
  const Pipeline pipeline = chain();
  pipeline.add_query("even", kDone, total->even,
                     [](const auto& rows) { return rows.where([](auto x) { return x % 2 == 0; }); });
  pipeline.add("total", total).device("discrete:1");
  pipeline.outputs(kLast);
  const PipelineResult result = pipeline.run_async(PortValues{}.set(kNumber, 6)).get();
  EXPECT_EQ(result.get(kLast), 12 + 14 + 16);
  EXPECT_EQ(result.stage("even").device, device().info().id);
  EXPECT_EQ(result.stage("total").device, "discrete:1");
  EXPECT_EQ(result.stage("total").own.at("rows"), 3);
  EXPECT_EQ(result.stage("total").metadata.at("unit"), "apples");
}

TEST_P(Pipelines, KeepABufferThatLeavesItsGraphInsideAnotherValue) {
  const Port<std::vector<View<int>>> parts{"parts"};
  const Pipeline pipeline{runtime(), {.device = GetParam().device()}};
  pipeline.outputs(parts);
  pipeline.add_kernel("make", kernels::add, Grid{8}, counting(8), created(kRaw), 1);
  const auto cut = [&](StageContext& context) {
    Buffer<int> whole = context.get(kRaw);
    context.set(parts, {whole.slice(6, 2)});
  };
  pipeline.add_recorded("cut", cut).reads(kRaw).writes(parts);
  EXPECT_THAT(pipeline.run().get(parts).at(0).to_vector(), ElementsAre(7, 8));
}

TEST_P(Pipelines, MeasureEachRunAndAllTogether) {
  const Pipeline pipeline = chain();
  pipeline.add("sleep", [](StageContext&) { std::this_thread::sleep_for(std::chrono::milliseconds{5}); });
  const PipelineResult result = pipeline.run(PortValues{}.set(kNumber, 1 << 20));
  EXPECT_GE(result.stage("sleep").time.count(), 5);
  EXPECT_LT(result.stage("sleep").utilization(), 1);
  EXPECT_GE(result.time, result.stage("sleep").time);
  EXPECT_GT(result.stage("first").busy_time.count(), 0);
  EXPECT_GT(result.utilization(), 0);
  EXPECT_EQ(result.stage("load").peak_bytes, 4U << 20);
  EXPECT_FALSE(pipeline.run(PortValues{}.set(kNumber, 100), {.memory_limit = 1}));

  const PipelineStatistics statistics = pipeline.statistics();
  EXPECT_EQ(statistics.total.runs, 2U);
  EXPECT_EQ(statistics.total.success_rate(), 0.5);
  EXPECT_EQ(statistics.total.peak_bytes, 8U << 20);
  EXPECT_EQ(statistics.total.mean_time() * 2, statistics.total.time);
  EXPECT_EQ(statistics.stages.at("load").runs, 2U);
  EXPECT_EQ(statistics.stages.at("first").runs, 1U);
}

class PipelineRules : public CpuTest {};

TEST_F(PipelineRules, ListEveryErrorAndWarning) {
  struct Picky final : Stage {
    StageProblems validate() const override { return {{"no licence"}, {"old"}}; }
    void run(StageContext& /*context*/) override {}
  };
  const Pipeline pipeline{runtime, {.name = "p"}};
  pipeline.inputs(kNumber, kLast);
  pipeline.outputs(kDone);
  pipeline.add("a", nothing).after("b").after("ghost").reads(Port<float>{"number"}).timeout(Duration{0});
  pipeline.add("b", nothing).after("a").reads(kRaw).writes(kNext);
  pipeline.add("b", Pipeline::Function{}).writes(kNext).device("abacus");
  pipeline.add("picky", std::make_shared<Picky>());
  const PipelineValidation found = pipeline.validate();
  EXPECT_FALSE(found);
  EXPECT_THAT(found.errors, SizeIs(11));
  EXPECT_THAT(found.warnings, SizeIs(3));
  for (const char* line :
       {"error: stage 'a': its time-out is not above zero", "stage 'b': another stage has the same name",
        "its function or object is empty", "abacus", "error: stage 'picky': no licence",
        "after 'ghost', which is no stage", "it writes 'next', which stage 'b' writes already",
        "it reads 'number' as float, but the pipeline takes it as int", "it reads 'raw', which is no input",
        "the pipeline gives 'done', which is no input", "a cycle: 'a' waits for 'b', which waits for 'a'",
        "warning: stage 'picky': old", "warning: nothing reads the input 'last'",
        "warning: stage 'b': nothing reads 'next'"}) {
    EXPECT_THAT(found.report(), HasSubstr(line));
  }
  EXPECT_THAT([&] { pipeline.run(); }, refuses("pipeline 'p' is not valid", "no licence", "ghost"));
  EXPECT_THAT(Pipeline{runtime}.validate().report(), HasSubstr("there is no stage"));
}

TEST_F(PipelineRules, CheckTheKernelsOfStages) {
  const Pipeline pipeline{runtime};
  pipeline.add_kernel("unknown", "no_such_kernel", Grid{1});
  pipeline.add_kernel("short", runtime.kernel(kernels::add), Grid{1}, 1);
  EXPECT_THAT(pipeline.validate().report(),
              AllOf(HasSubstr("no_such_kernel"), HasSubstr("'add' takes 3 arguments but is given 1")));
}

TEST_F(PipelineRules, OrderTheNodesOfStagesThatShareNoBuffer) {
  const Pipeline pipeline{runtime};
  const auto write = [&](StageContext& context) {
    fill(context.work(), runtime.buffer<int>(1), 1);
    context.set(kNext, 1);
  };
  pipeline.add_recorded("write", write).writes(kNext);
  pipeline.add_recorded("maybe", nothing).reads(kNext);
  pipeline.add_recorded("read", [&](StageContext& context) { fill(context.work(), runtime.buffer<int>(1), 2); })
      .after("maybe");
  EXPECT_THAT(pipeline.run().graphs.at(0).nodes.at(1).after, ElementsAre(0));
}

TEST_F(PipelineRules, FuseWhereverAHostStageWasAdded) {
  const Pipeline pipeline{runtime};
  pipeline.outputs(kDone);
  pipeline.add_kernel("first", kernels::add, Grid{4}, runtime.buffer<int>(4), created(kMiddle), 1);
  pipeline.add("amount", [](StageContext& context) { context.set(kNumber, 5); }).writes(kNumber);
  pipeline.add_kernel("second", kernels::add, kMiddle, kMiddle, created(kDone), kNumber);
  const PipelineResult result = pipeline.run();
  EXPECT_EQ(result.graphs.at(0).vanished, 1U);
  EXPECT_THAT(result.get(kDone).to_vector(), Each(6));
}

TEST_F(PipelineRules, LetShortStagesPassALongOne) {
  std::atomic<int> done = 0;
  const Pipeline pipeline{runtime};
  pipeline.add("long", [&](StageContext&) { EXPECT_TRUE(eventually([&] { return done == 8; })); }).parallel();
  for (int i = 0; i < 8; ++i) pipeline.add(std::to_string(i), [&](StageContext&) { ++done; }).parallel();
  EXPECT_TRUE(pipeline.run({}, {.max_concurrency = 2}));
}

TEST_F(PipelineRules, KeepAStageToOneInputAtATimeAcrossEdits) {
  Crowd crowd;
  const Pipeline pipeline{runtime};
  pipeline.add("alone", [&](StageContext&) { crowd.visit(); });
  std::vector<Future<PipelineResult>> runs;
  for (int i = 0; i < 6; ++i) {
    runs.push_back(pipeline.run_async({}));
    pipeline.add(std::to_string(i), nothing);
  }
  for (const Future<PipelineResult>& run : runs) EXPECT_TRUE(run.get());
  EXPECT_EQ(crowd.most, 1);
}

TEST_F(PipelineRules, CheckInputsAndPorts) {
  const Pipeline pipeline{runtime, {.id = "mine", .on_error = [](const StageError&) { return ErrorAction::Continue; }}};
  pipeline.inputs(kNumber, kNext);
  pipeline.add("peeks", [](StageContext& context) { context.get(kNumber); });
  pipeline.add("forgets", nothing).writes(kLast);
  pipeline.add_recorded("waits", [](StageContext& context) { context.queue(); });
  pipeline.add_recorded("reads", [](StageContext& context) { context.buffer<int>(1).get(0); });
  EXPECT_THAT([&] { pipeline.run(PortValues{}.set(Port<float>{"next"}, 1).set(kLast, 1)); },
              refuses("pipeline 'mine'", "'number' is not given", "'next' takes int but was given float",
                      "'last' is no input"));
  const PipelineResult result = pipeline.run(PortValues{}.set(kNumber, 1).set(kNext, 1), {.max_concurrency = 1});
  std::string messages;
  for (const StageError& error : result.errors) messages += error.message;
  EXPECT_THAT(messages, AllOf(HasSubstr("reads 'number' as int, which it has not declared"),
                              HasSubstr("has not set 'last'"), HasSubstr("has no queue"), HasSubstr("is a temporary")));
  EXPECT_THAT([&] { result.outputs.get(kLast); }, refuses("no value 'last'"));
  EXPECT_THAT([&] { result.stage("x"); }, refuses("no stage 'x'"));
  EXPECT_EQ(pipeline.id(), "mine");
  EXPECT_NE(Pipeline{runtime}.id(), Pipeline{runtime}.id());
}

TEST_F(PipelineRules, RunParallelStagesAtOnceUpToTheLimitAndOthersAlone) {
  Meeting meeting{2};
  Crowd parallel;
  Crowd all;
  const Pipeline pipeline{runtime};
  for (int i = 0; i < 5; ++i) {
    const auto work = [&](StageContext&) {
      parallel.change(1);
      EXPECT_TRUE(meeting.attend());
      parallel.change(-1);
    };
    pipeline.add("parallel " + std::to_string(i), work).parallel();
  }
  for (int i = 0; i < 4; ++i)
    pipeline.add("alone " + std::to_string(i), [&](StageContext&) { all.visit(); }).parallel(i == 2);
  EXPECT_TRUE(pipeline.run({}, {.max_concurrency = 2}));
  EXPECT_EQ(parallel.most, 2);
  EXPECT_EQ(all.most, 1);
}

TEST_F(PipelineRules, DropAValueAfterItsLastReader) {
  for (const bool reuse : {true, false}) {
    const Pipeline pipeline{runtime, {.memory_reuse = reuse}};
    for (int i = 0; i < 6; ++i) {
      const Port<Buffer<int>> own{std::to_string(i)};
      StageBuilder stage =
          pipeline.add(own.name(), [own](StageContext& context) { context.set(own, context.buffer<int>(25)); });
      stage.writes(own);
      if (i > 0) stage.reads(Port<Buffer<int>>{std::to_string(i - 1)});
    }
    EXPECT_EQ(pipeline.run().peak_bytes, reuse ? 200U : 600U);
  }
}

TEST_P(Pipelines, ARunMayTakeAnotherDeviceAndCountsAllocations) {
  const Pipeline pipeline = chain();
  for (const std::string other : {"discrete:1", "", "discrete:1"}) {
    const PipelineResult result = pipeline.run(PortValues{}.set(kNumber, 50), {.device = other});
    EXPECT_EQ(result.get(kDone).to_vector(), ramp(50, 11));
    for (const StageMetrics& stage : result.stages) {
      EXPECT_EQ(stage.device, other.empty() ? device().info().id : other);
      EXPECT_EQ(stage.allocations, 1U) << stage.name;
      EXPECT_EQ(stage.allocated_bytes, 200U) << stage.name;
    }
  }
  EXPECT_THAT([&] { pipeline.run(PortValues{}.set(kNumber, 1), {.device = "abacus"}); }, refuses("'abacus'"));
}

}  // namespace
}  // namespace dc::test
