#include "core/runtime/plugin.h"

#include <xla/ffi/api/ffi.h>

#include "test/core/runtime/support.h"

namespace offload::runtime {
namespace {

namespace ffi = xla::ffi;
using Paths = std::vector<std::filesystem::path>;

TEST(Plugin, LoadsTheFirstCandidateThatExistsOnce) {
  EXPECT_EQ(Plugin::load(Paths{"missing.so", OFFLOAD_CPU_PLUGIN, NOT_A_PLUGIN}), load_plugin());
}

TEST(Plugin, SaysWhereItLooked) {
  EXPECT_THAT([] { Plugin::load(Paths{"here/a.so", "there/b.so"}); }, throws("here/a.so\n  there/b.so"));
  EXPECT_THAT([] { Plugin::load({}); }, throws("no PJRT plugin was found"));
}

TEST(Plugin, RefusesOtherFiles) {
  EXPECT_THAT([] { load_plugin(OFFLOAD_SOURCE_DIR "/README.md"); }, throws("is not a usable PJRT plugin"));
  EXPECT_THAT([] { load_plugin(NOT_A_PLUGIN); }, throws("no GetPjrtApi"));
  EXPECT_THAT([] { load_plugin(FUTURE_PLUGIN); }, throws("implements PJRT 1.0"));
}

TEST(Plugin, StartsWithoutPrinting) {
  testing::internal::CaptureStderr();
  EXPECT_EQ(Client::create(load_plugin())->platform(), "cpu");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

ffi::Error halve(ffi::Buffer<ffi::F32> in, ffi::ResultBuffer<ffi::F32> out) {
  if (*in.typed_data() < 0) return ffi::Error::InvalidArgument("negative input");
  *out->typed_data() = *in.typed_data() / 2;
  return ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER(kHalve, halve, ffi::Ffi::Bind().Arg<ffi::Buffer<ffi::F32>>().Ret<ffi::Buffer<ffi::F32>>());

void register_halve() { load_plugin()->register_handler("halve", reinterpret_cast<void*>(kHalve)); }

Executable compile_call(const std::string& target) {
  return cpu().compile(R"(
    func.func @main(%x: tensor<1xf32>) -> tensor<1xf32> {
      %y = stablehlo.custom_call @)" +
                           target + R"((%x) {api_version = 4 : i32, backend_config = {}}
          : (tensor<1xf32>) -> tensor<1xf32>
      return %y : tensor<1xf32>
    })",
                       {f32({1})});
}

TEST(Handler, RunsAndMayBeRegisteredAgain) {
  register_halve();
  register_halve();
  EXPECT_EQ(download(run(compile_call("halve"), upload({3}))[0]), Floats{1.5});
}

TEST(Handler, FailureIsAnErrorAndLeavesTheExecutableUsable) {
  register_halve();
  const Executable executable = compile_call("halve");
  EXPECT_THAT([&] { run(executable, upload({-1})); }, throws("negative input"));
  EXPECT_EQ(download(run(executable, upload({4}))[0]), Floats{2});
}

TEST(Handler, CannotBeReplacedOrNull) {
  register_halve();
  int other = 0;
  EXPECT_THAT([&] { load_plugin()->register_handler("halve", &other); }, throws("already has another"));
  EXPECT_THAT([] { load_plugin()->register_handler("nothing", nullptr); }, throws("is null"));
}

TEST(Handler, UnknownTargetIsAnError) {
  EXPECT_THAT([] { run(compile_call("unregistered"), upload({1})); }, throws("unregistered"));
}

}  // namespace
}  // namespace offload::runtime
