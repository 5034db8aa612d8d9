#include "core/targets/cpu/arrays/scans.h"

#include <array>

#include "core/targets/cpu/arrays/space.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;
using Terms = std::function<ValueId(ValueId)>;

// The processor overlaps the additions of blocks this short. They also keep rounding errors as small as Julia's are.
constexpr int64_t kBlock = 64;

class Scanner {
 public:
  Scanner(Builder& b, Element element)
      : b_(b), element_(element), zero_(b.constant(element, *identity(kAdd, element))) {}

  // Stores the totals of `count` terms, from position `start` of a vector on.
  ValueId scan(const Terms& terms, int64_t count, ValueId vector, ValueId start) {
    if (count <= kBlock) return scan_block(terms, b_.integer(0), count, zero_, vector, start);
    const int64_t blocks = count / kBlock;
    const ValueId sums = fill(empty(blocks), blocks, [&](ValueId block, ValueId so_far) {
      const auto add_term = [&](ValueId i, const Values& sum) { return Values{b_.apply(kAdd, {sum[0], terms(i)})}; };
      const Values sum = emit_nest(b_, std::array{Space::Level{kBlock, 1}}, first_of(block), {zero_},
                                   {{static_cast<int64_t>(kAdd)}}, add_term);
      return b_.store(so_far, block, sum[0], b_.boolean(true));
    });
    const ValueId none = b_.store(empty(blocks + 1), b_.integer(0), zero_, b_.boolean(true));
    const ValueId before = scan([&](ValueId i) { return b_.load(sums, i); }, blocks, none, b_.integer(1));
    const auto finish = [&](ValueId block, int64_t length, ValueId so_far) {
      return scan_block(terms, first_of(block), length, b_.load(before, block), so_far, start);
    };
    vector = fill(vector, blocks, [&](ValueId block, ValueId so_far) { return finish(block, kBlock, so_far); });
    return finish(b_.integer(blocks), count % kBlock, vector);
  }

  ValueId empty(int64_t count) { return b_.add(Undefined{{element_, {count}}}); }

  ValueId fill(ValueId vector, int64_t count, const std::function<ValueId(ValueId, ValueId)>& iteration) {
    if (count == 1) return iteration(b_.integer(0), vector);
    const auto body = [&](ValueId i, const Values& state) { return Values{iteration(i, state[0])}; };
    return b_.for_each(b_.integer(0), b_.integer(count), {vector}, {{For::kNoFold}}, body)[0];
  }

 private:
  ValueId first_of(ValueId block) { return b_.apply(kMul, {block, b_.integer(kBlock)}); }

  ValueId scan_block(const Terms& terms, ValueId first, int64_t count, ValueId before, ValueId vector, ValueId start) {
    if (count == 0) return vector;
    return emit_ordered_nest(
        b_, std::array{Space::Level{count, 1}}, first, {vector, zero_}, [&](ValueId i, const Values& in) {
          const ValueId sum = b_.apply(kAdd, {in[1], terms(i)});
          return Values{b_.store(in[0], b_.apply(kAdd, {start, i}), b_.apply(kAdd, {before, sum}), b_.boolean(true)),
                        sum};
        })[0];
  }

  Builder& b_;
  Element element_;
  ValueId zero_;
};

}  // namespace

ValueId emit_scan(const Graph& source, const Op& scan, Builder& b, Elements& elements) {
  const Type& type = source.type(scan.result());
  Scanner scanner(b, type.element);
  return scanner.fill(scanner.empty(type.count()), type.count() / type.size(0), [&](ValueId column, ValueId vector) {
    const ValueId start = b.apply(kMul, {column, b.integer(type.size(0))});
    const auto terms = [&](ValueId i) { return elements.of(scan.operands[0], b.apply(kAdd, {start, i})); };
    return scanner.scan(terms, type.size(0), vector, start);
  });
}

}  // namespace offload::cpu
