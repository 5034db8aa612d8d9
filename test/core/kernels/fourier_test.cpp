// The kernel against the op's reference implementation.
#include "core/ir/rules.h"
#include "core/ir/rules/evaluation.h"
#include "core/kernels/fourier/descriptors.h"
#include "test/core/kernels/support.h"

namespace offload::kernels {
namespace {

class FourierTest : public EveryTarget {
 protected:
  template <class T>
  void check(const ir::Fourier& op, const ir::Dims& shape) {
    const ir::Type type{sizeof(T) == 4 ? Element::kF32 : Element::kF64, shape};
    const ir::Type result = ir::infer(op, {{type}, {}, {}}).front();
    const std::vector<float> values = random.floats(static_cast<size_t>(type.count()));
    std::vector<T> input(values.begin(), values.end()), output(static_cast<size_t>(result.count()));
    const auto array = [](std::vector<T>& data, const ir::Type& of) {
      return Array{data.data(), {of.shape.rbegin(), of.shape.rend()}, of.element};
    };
    kFourier.run({{array(input, type)},
                  {array(output, result)},
                  {{"inverse", op.is_inverse}, {"dims", op.dims}, {"real_length", op.real_length}}},
                 pool.workers(3));

    ir::Tensor given{type, {}};
    for (const float value : values)
      given.elements.emplace_back(ir::float_bits(type.element, static_cast<double>(value)));
    const ir::Tensor expected = ir::evaluate(op, {{given}, result});
    const double tolerance = (sizeof(T) == 4 ? 2e-6 : 1e-12) * (op.is_inverse ? 1 : std::sqrt(type.count()));
    for (size_t i = 0; i < output.size(); ++i) {
      ASSERT_NEAR(output[i], ir::float_value(type.element, expected.elements[i].value()), tolerance)
          << to_string(type) << " " << i;
    }
  }

  // Each kind of transform of signals with these sizes.
  template <class T>
  void check_all(const ir::Dims& shape, int64_t dims) {
    ir::Dims half = shape;
    half[0] = shape[0] / 2 + 1;
    check<T>({false, dims, 0}, ir::join({2}, shape));
    check<T>({true, dims, 0}, ir::join({2}, shape));
    check<T>({false, dims, shape[0]}, shape);
    check<T>({true, dims, shape[0]}, ir::join({2}, half));
  }

  Random random;
  TestPool pool;
};

TEST_P(FourierTest, TakesEveryRadixAndConvolvesOtherLengths) {
  for (const int64_t length : {1, 2, 3, 4, 10, 14, 22, 31, 37, 63, 64, 74, 132}) check_all<double>({length}, 1);
}

TEST_P(FourierTest, TakesSignalsSideBySide) {
  for (const int64_t batch : {7, 8, 19}) check_all<float>({12, batch}, 1);
  check_all<float>({37, 3}, 1);
}

TEST_P(FourierTest, TakesSeveralDimensions) {
  check_all<float>({18, 5, 2}, 2);
  check_all<double>({2, 66}, 2);
  check_all<double>({3, 37}, 2);
  check_all<double>({4, 3, 5}, 3);
}

OFFLOAD_TEST_EVERY_TARGET(FourierTest);

}  // namespace
}  // namespace offload::kernels
