// The C library, on the stored program of test/saved/version1.jl.
#include <gmock/gmock.h>

#include <memory>
#include <thread>

#include "core/capi/offload.h"
#include "core/formats/safetensors.h"
#include "core/saved/inputs.h"
#include "test/core/formats/support.h"

namespace offload {
namespace {

using testing::HasSubstr;

constexpr const char* kProgram = OFFLOAD_SOURCE_DIR "/test/saved/version1/program.offload";

formats::Safetensors stored(int number, const std::string& part) {
  formats::Safetensors file = formats::read_safetensors(OFFLOAD_SOURCE_DIR "/test/saved/version1/" +
                                                        std::to_string(number) + "." + part + ".safetensors");
  for (auto& [name, tensor] : file.tensors) tensor = in_order(tensor, formats::Order::kColumnMajor);
  return file;
}

std::vector<offload_tensor> views_of(const formats::Safetensors& file) {
  std::vector<offload_tensor> views;
  views.reserve(file.tensors.size());
  for (const auto& [name, x] : file.tensors) {
    views.push_back({name.c_str(), static_cast<offload_type>(x.dtype), x.dims.size(), x.dims.data(), x.bytes.data()});
  }
  return views;
}

class CLibrary : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(offload_open(kProgram, "cpu", &program), OFFLOAD_OK) << offload_message(); }
  void TearDown() override { offload_close(program); }

  offload_status status_of(const std::vector<offload_tensor>& inputs) const {
    offload_outputs* outputs = nullptr;
    const offload_status status = offload_call(program, inputs.data(), inputs.size(), 0, &outputs);
    offload_release(outputs);
    return status;
  }

  void expect_julias_answer(int number) const {
    const formats::Safetensors given = stored(number, "inputs");
    const formats::Safetensors answer = stored(number, "answer");
    const std::vector<offload_tensor> inputs = views_of(given);
    offload_outputs* outputs = nullptr;
    const offload_status status = offload_call(program, inputs.data(), inputs.size(), 0, &outputs);
    const std::unique_ptr<offload_outputs, void (*)(offload_outputs*)> owner(outputs, offload_release);
    if (answer.metadata.contains("throws")) {
      EXPECT_EQ(status, OFFLOAD_THREW);
      EXPECT_THAT(offload_message(), HasSubstr(answer.metadata.at("throws")));
      return;
    }
    ASSERT_EQ(status, OFFLOAD_OK) << offload_message();
    size_t count = 0;
    const offload_tensor* first = offload_list_outputs(outputs, &count);
    EXPECT_GT(count, 3U);
    for (const offload_tensor& got : std::span(first, count)) {
      const formats::Tensor& want = answer.tensors.at(got.name);
      ASSERT_EQ(formats::Dims(got.dims, got.dims + got.rank), want.dims) << got.name;
      for (size_t i = 0; got.type == OFFLOAD_FLOAT32 && i < want.bytes.size() / sizeof(float); ++i) {
        EXPECT_NEAR(static_cast<const float*>(got.data)[i], real_at(want, i), 1e-3) << got.name;
      }
    }
  }

  offload_program* program = nullptr;
};

TEST_F(CLibrary, GivesJuliasAnswersToSeveralThreads) {
  std::vector<std::jthread> threads;
  for (int number = 1; number <= 4; ++number) threads.emplace_back([=, this] { expect_julias_answer(number); });
}

TEST_F(CLibrary, ListsTheInputsThatACallNeeds) {
  const formats::Safetensors given = stored(1, "inputs");
  size_t count = 0;
  const offload_tensor* first = offload_list_inputs(program, &count);
  std::vector<offload_tensor> inputs(first, first + count);
  for (offload_tensor& input : inputs) input.data = given.tensors.at(input.name).bytes.data();
  EXPECT_THAT(status_of(inputs), testing::AnyOf(OFFLOAD_OK, OFFLOAD_THREW));
  inputs.pop_back();
  EXPECT_EQ(status_of(inputs), OFFLOAD_BAD_INPUT);
  EXPECT_THAT(offload_message(), HasSubstr("missing"));
}

// The program of test/saved/version2.jl.
TEST_F(CLibrary, TakesAnySizeWithinItsBounds) {
  offload_close(program);
  ASSERT_EQ(offload_open(OFFLOAD_SOURCE_DIR "/test/saved/version2/program.offload", "cpu", &program), OFFLOAD_OK);
  const std::vector<float> numbers = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  formats::Dims size = {1, 2};
  const std::vector<offload_tensor> inputs = {{"x", OFFLOAD_FLOAT32, 2, size.data(), numbers.data()},
                                              {"counts", OFFLOAD_FLOAT32, 1, size.data(), numbers.data()}};
  offload_outputs* outputs = nullptr;
  ASSERT_EQ(offload_call(program, inputs.data(), inputs.size(), 0, &outputs), OFFLOAD_OK) << offload_message();
  const offload_tensor& result = *offload_list_outputs(outputs, nullptr);
  EXPECT_EQ(formats::Dims(result.dims, result.dims + result.rank), formats::Dims({2, 2}));
  EXPECT_THAT(std::span(static_cast<const float*>(result.data), 4), testing::ElementsAre(1, 2, 2, 4));
  offload_release(outputs);
  size[1] = 9;
  EXPECT_EQ(status_of(inputs), OFFLOAD_BAD_INPUT);
  EXPECT_THAT(offload_message(), HasSubstr("x is of size (1, 9)"));
}

TEST_F(CLibrary, RejectsTensorsThatDoNotSuit) {
  const formats::Safetensors given = stored(1, "inputs");
  const auto why = [&](const auto& spoil) {
    std::vector<offload_tensor> inputs = views_of(given);
    spoil(*std::ranges::find(inputs, std::string_view("image"), &offload_tensor::name));
    return status_of(inputs) == OFFLOAD_BAD_INPUT ? std::string(offload_message()) : "accepted";
  };
  EXPECT_THAT(why([](offload_tensor& x) { x.name = "picture"; }), HasSubstr("no input named picture"));
  EXPECT_THAT(why([](offload_tensor& x) { x.name = "f.weight"; }), HasSubstr("offload_set_weights"));
  EXPECT_THAT(why([](offload_tensor& x) { x.type = OFFLOAD_INT32; }), HasSubstr("compiled for Float32"));
  EXPECT_THAT(why([](offload_tensor& x) { --x.rank; }), HasSubstr("compiled for size"));
  EXPECT_THAT(why([](offload_tensor& x) { x.data = nullptr; }), HasSubstr("null"));
}

TEST_F(CLibrary, TakesOtherWeightsOnlyIfTheyFit) {
  const std::string path = testing::TempDir() + "capi-" + std::to_string(getpid()) + ".safetensors";
  const auto set = [&](const formats::Dims& dims) {
    const std::string zeros(formats::byte_count(dims, sizeof(float)), '\0');
    formats::AtomicFile file(path);
    write_safetensors(file, {{{"f.weight", {formats::DType::kF32, dims, {}, {zeros}}}}, {}});
    file.commit();
    const offload_status status = offload_set_weights(program, path.c_str());
    std::filesystem::remove(path);
    return status;
  };
  EXPECT_EQ(set({24, 3}), OFFLOAD_BAD_INPUT);
  expect_julias_answer(1);
  EXPECT_EQ(set({3, 24}), OFFLOAD_OK);
}

TEST_F(CLibrary, KeepsItsWeightsWhateverBecomesOfTheirFile) {
  const formats::ScratchFolder folder;
  formats::AtomicFile file(folder / "weights");
  write_safetensors(file, {saved::stored_tensors(saved::read_program(kProgram), false), {}});
  file.commit();
  ASSERT_EQ(offload_set_weights(program, (folder / "weights").c_str()), OFFLOAD_OK) << offload_message();
  std::filesystem::resize_file(folder / "weights", 0);
  expect_julias_answer(1);
}

TEST(CLibraryOpen, NamesWhatIsMissing) {
  offload_program* program = nullptr;
  EXPECT_EQ(offload_open("absent.offload", "cpu", &program), OFFLOAD_BAD_INPUT);
  EXPECT_THAT(offload_message(), HasSubstr("absent.offload"));
  EXPECT_EQ(offload_open(kProgram, "abacus", &program), OFFLOAD_DEVICE_ERROR);
  EXPECT_EQ(offload_open(nullptr, nullptr, &program), OFFLOAD_BAD_INPUT);
  EXPECT_EQ(program, nullptr);
}

}  // namespace
}  // namespace offload
