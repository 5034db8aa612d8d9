// Every op: its meaning and its attributes. All else about an op is its table of rules, in a file in core/ir/ops.
//
// Ops are pure and total, so any of them may be moved, shared or dropped. `attributes` lists an op's fields once, for
// the printer, the parser and the builder's table of common subexpressions.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core/ir/function.h"
#include "core/ir/traits.h"
#include "core/ir/type.h"
#include "core/support/movement.h"

namespace offload::ir {

using Types = std::vector<Type>;

// What a type rule sees.
struct OpTypes {
  Types operands;
  Types parameters;  // of the body, for an op that has one
  Types yields;
};

template <class Op>
struct Rules;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define OFFLOAD_OP(Op, spelling, ...)                 \
  static constexpr std::string_view kName = spelling; \
  static const Rules<Op> kRules;                      \
  bool operator==(const Op&) const = default;         \
  static void attributes([[maybe_unused]] auto& op, [[maybe_unused]] auto&& visit) { __VA_ARGS__; }
// NOLINTEND(bugprone-macro-parentheses)

// A tensor given element by element, in canonical bits.
struct Constant {
  Type type;
  std::vector<int64_t> bits;
  OFFLOAD_OP(Constant, "constant", visit("type", op.type), visit("bits", op.bits))
};

// A tensor whose elements do not matter. Each is some value, which may differ from one use to the next.
struct Undefined {
  Type type;
  OFFLOAD_OP(Undefined, "undefined", visit("type", op.type))
};

// result[i...] = i[dim], an i64 counted from 0.
struct Iota {
  Dims shape;
  int64_t dim = 0;
  OFFLOAD_OP(Iota, "iota", visit("shape", op.shape), visit("dim", op.dim))
};

// A scalar function of operands that all have one shape. It is spelled by the function's name.
struct Elementwise {
  Function function = Function::kAdd;
  OFFLOAD_OP(Elementwise, "elementwise", visit("function", op.function))
};

// Numeric conversion. `is_unsigned` says how to read or produce an integer; an i1 is 0 or 1. Narrowing an integer
// wraps, and a float is truncated towards zero, with an unspecified result if that is out of range.
struct Convert {
  Element element = Element::kI1;
  bool is_unsigned = false;
  OFFLOAD_OP(Convert, "convert", visit("element", op.element), visit("unsigned", op.is_unsigned))
};

// The same bits as another element type. A narrower type adds a dimension 0 for the pieces, least significant first,
// and a wider one consumes it.
struct Bitcast {
  Element element = Element::kI1;
  OFFLOAD_OP(Bitcast, "bitcast", visit("element", op.element))
};

// The same elements in the same order.
struct Reshape {
  Dims shape;
  OFFLOAD_OP(Reshape, "reshape", visit("shape", op.shape))
};

// Repeats the operand to fill `shape`. Its dimension k becomes dimension dims[k], and `dims` increases.
struct Broadcast {
  Dims shape;
  Dims dims;
  OFFLOAD_OP(Broadcast, "broadcast", visit("shape", op.shape), visit("dims", op.dims))
};

// Dimension k of the result is dimension order[k] of the operand.
struct Transpose {
  Dims order;
  OFFLOAD_OP(Transpose, "transpose", visit("order", op.order))
};

struct Reverse {
  Dims dims;
  OFFLOAD_OP(Reverse, "reverse", visit("dims", op.dims))
};

// result[i...] = x[start + step * i...].
struct Slice {
  Dims start;
  Dims step;
  Dims shape;
  OFFLOAD_OP(Slice, "slice", visit("start", op.start), visit("step", op.step), visit("shape", op.shape))
};

struct Concatenate {
  int64_t dim = 0;
  OFFLOAD_OP(Concatenate, "concatenate", visit("dim", op.dim))
};

// (x, start...): a box at run-time i64 offsets, which are clamped so that it fits.
struct DynamicSlice {
  Dims shape;
  OFFLOAD_OP(DynamicSlice, "dynamic_slice", visit("shape", op.shape))
};

// (x, box, start...): x with a box replaced, at offsets that are clamped so that it fits.
struct DynamicUpdate {
  OFFLOAD_OP(DynamicUpdate, "dynamic_update")
};

// (vector, offset): result[i...] = vector[offset + sum(strides * i)]. This is every read of Julia's memory.
// If some of those positions are outside the vector, the whole result is unspecified; when `partial`, only the
// elements from outside are. In a Map, the whole result is that of all lanes.
struct Load {
  Dims shape;
  Dims strides;
  bool partial = false;
  OFFLOAD_OP(Load, "load", visit("shape", op.shape), visit("strides", op.strides), visit("partial", op.partial))
};

// (vector, offset, values, mask): the vector with values[i...] at offset + sum(strides * i) wherever mask[i...].
// The positions are distinct. If any is outside the vector, and the mask is not all false, the result is unspecified.
struct Store {
  Dims strides;
  OFFLOAD_OP(Store, "store", visit("strides", op.strides))
};

// (vector, positions): result[i...] = vector[positions[i...]], unspecified where that is outside.
struct Gather {
  OFFLOAD_OP(Gather, "gather")
};

// (vector, positions, values): the vector with each value stored at its position, unless that is outside. The last
// of several values for one position stays; `distinct` promises that there are no such.
struct Scatter {
  bool distinct = false;
  OFFLOAD_OP(Scatter, "scatter", visit("distinct", op.distinct))
};

// Like Scatter, but each value is folded into the element at its position with a commutative function.
struct ScatterReduce {
  Function function = Function::kAdd;
  OFFLOAD_OP(ScatterReduce, "scatter_reduce", visit("function", op.function))
};

// Folds away `dims` with a commutative function, in any order, from the function's identity.
struct Reduce {
  Function function = Function::kAdd;
  Dims dims;
  OFFLOAD_OP(Reduce, "reduce", visit("function", op.function), visit("dims", op.dims))
};

// The running totals along dimension 0, each added up in any order.
struct CumulativeSum {
  OFFLOAD_OP(CumulativeSum, "cumulative_sum")
};

// Signed integers in ascending order along dimension 0; or, with `gives_positions`, the i64 positions that they come
// from, with equal ones in their first order. Only the `count` places from `first` on need be exact. Those before and
// those after may each be in any order, which makes it a selection.
struct Sort {
  bool gives_positions = false;
  int64_t first = 0;
  int64_t count = 0;
  OFFLOAD_OP(Sort, "sort", visit("positions", op.gives_positions), visit("first", op.first), visit("count", op.count))
};

// The discrete Fourier transform over the first `dims` dimensions, up to three; its inverse divides by their sizes.
// Complex numbers have a dimension before those, for their two parts. If `real_length` is not 0, the signal is real and
// has that length in its first dimension, where the spectrum has only its first half.
struct Fourier {
  bool is_inverse = false;
  int64_t dims = 1;
  int64_t real_length = 0;
  OFFLOAD_OP(Fourier, "fourier", visit("inverse", op.is_inverse), visit("dims", op.dims),
             visit("real_length", op.real_length))
};

// In its lower triangle, the factor of each symmetric matrix whose lower triangle is given. The rest is unspecified.
// If a matrix is not positive definite, its factor has a NaN on the diagonal.
struct Cholesky {
  OFFLOAD_OP(Cholesky, "cholesky")
};

// (b, a): for each index of the dimensions after the second, the solution x of a x = b. Only the lower or the upper
// triangle of `a` is read, and with `is_unit` its diagonal is taken to be ones.
struct TriangularSolve {
  bool is_lower = false;
  bool is_unit = false;
  OFFLOAD_OP(TriangularSolve, "triangular_solve", visit("lower", op.is_lower), visit("unit", op.is_unit))
};

// Result number `which` of a library's routine, such as LAPACK's `getrf`. The ops that differ only in `which` are one
// call. Operands and results are matrices, in which a complex number takes two rows. The first operand and the results
// may have the further dimensions of a batch, and any other operand has either those or none.
//
// A CPU runs it from the table in kernels/routines. For other targets, transforms::inline_routines puts the ops of its
// Julia definition in its place.
struct Routine {
  std::string name;
  std::string letters;  // its options, as LAPACK spells them
  std::string adjoint;  // if the first result is linear in the first operand, the letters of the adjoint map
  bool is_complex = false;
  Types results;  // without the batch
  int64_t which = 0;
  OFFLOAD_OP(Routine, "routine", visit("name", op.name), visit("letters", op.letters), visit("adjoint", op.adjoint),
             visit("complex", op.is_complex), visit("results", op.results), visit("which", op.which))
};

// (a, b): matrix products over dimensions 0 and 1, for each index of the further dimensions, which the two share.
// Only for the CPU's generated code, an i64 may follow: each sum then has just the terms before that one.
struct Dot {
  OFFLOAD_OP(Dot, "dot")
};

// How a window moves over the leading dimensions of a tensor. The fields have one entry for each such dimension.
struct Window {
  Dims size;
  Dims stride;
  Dims pad_low;
  Dims pad_high;
  Dims dilation;

  bool operator==(const Window&) const = default;
  static void attributes(auto& window, auto&& visit) {
    visit("size", window.size), visit("stride", window.stride), visit("pad_low", window.pad_low);
    visit("pad_high", window.pad_high), visit("dilation", window.dilation);
  }
};

// (x, w): x is [space..., channels, batch] and w is [space..., channels / groups, outputs]. It is a correlation with
// w, or with w reversed in space if `reversed`. The padding is zero.
struct Convolution {
  Window window;
  int64_t groups = 1;
  bool reversed = false;
  OFFLOAD_OP(Convolution, "convolution", Window::attributes(op.window, visit), visit("groups", op.groups),
             visit("reversed", op.reversed))
};

// (dy, w): the transpose of `forward` in its first operand, which has the shape `shape`.
struct ConvolutionInput {
  Convolution forward;
  Dims shape;
  OFFLOAD_OP(ConvolutionInput, "convolution_input", Convolution::attributes(op.forward, visit),
             visit("shape", op.shape))
};

// (x, dy): the transpose of `forward` in its second operand.
struct ConvolutionFilter {
  Convolution forward;
  OFFLOAD_OP(ConvolutionFilter, "convolution_filter", Convolution::attributes(op.forward, visit))
};

// Reduces each window. The padding is the function's identity.
struct ReduceWindow {
  Function function = Function::kMax;
  Window window;
  OFFLOAD_OP(ReduceWindow, "reduce_window", visit("function", op.function), Window::attributes(op.window, visit))
};

// (x, t): for each window of `forward`, a maximum or minimum, the element of t at the first place where x has that.
struct WindowSelect {
  ReduceWindow forward;
  OFFLOAD_OP(WindowSelect, "window_select", ReduceWindow::attributes(op.forward, visit))
};

// (x, values): zeros like x, plus each window's value at the place that WindowSelect takes it from; or, if `forward`
// is a sum, at each place in the window.
struct WindowScatter {
  ReduceWindow forward;
  OFFLOAD_OP(WindowScatter, "window_scatter", ReduceWindow::attributes(op.forward, visit))
};

// (states): the next `steps` outputs of xoshiro256++ generators, whose i64 states are [streams, 4, batch...]. The
// result is [pieces * streams, steps, batch...]: each output is cut into pieces as wide as `element`, least significant
// first. If that is a float, a piece stands for the number in [0, 1) that its high bits spell.
struct RandomDraw {
  int64_t steps = 0;
  Element element = Element::kI64;
  OFFLOAD_OP(RandomDraw, "random_draw", visit("steps", op.steps), visit("element", op.element))
};

// (states): the states of those generators after `steps` outputs.
struct RandomSkip {
  int64_t steps = 0;
  OFFLOAD_OP(RandomSkip, "random_skip", visit("steps", op.steps))
};

// (x, cotangent): x, with zero for each infinity and NaN in those slices whose cotangent is all zero. A slice spans the
// first `dims` dimensions, and the two share the others. Zeros do not hide a NaN in a product, as they do in a kScale,
// so this is what keeps a branch that was not taken out of a product's gradient.
struct MaskUnused {
  int64_t dims = 0;
  OFFLOAD_OP(MaskUnused, "mask_unused", visit("dims", op.dims))
};

// (go, state...): replaces its operands by what the body yields for them, for as long as the i1 `go` is true.
struct While {
  int64_t most_iterations = 0;  // a promise, unless it is 0
  bool is_counted = false;      // only a counter or an exception ends it, so it is likely to take that many
  bool is_derived = false;      // differentiation made it, so another loop may do some of the same work
  // The user says that no iteration touches an element that another stores. What turns loads into stores must clear it.
  bool is_independent = false;
  OFFLOAD_OP(While, "while", visit("most_iterations", op.most_iterations), visit("counted", op.is_counted),
             visit("derived", op.is_derived), visit("independent", op.is_independent))
};

// (begin, end, state...): replaces the state by what the body yields for it, for each i64 from `begin` up to but not
// including `end`, which is the body's first parameter. It promises that the iterations may run in any order, or side
// by side. No iteration touches an element of a vector that another stores, and each scalar state is either only folded
// into, or never read. The exception is a *cursor*: the position of stores that share a mask, which moves on by one
// when they are made. Iterations that have one may run side by side, but not out of order.
struct For {
  static constexpr int64_t kNoFold = -1;
  static constexpr int64_t kCursor = -2;
  Dims folds;  // by state: one of those, or the number of the commutative Function that folds into it
  std::optional<Function> fold(size_t state) const {
    return folds[state] < 0 ? std::nullopt : std::optional(static_cast<Function>(folds[state]));
  }
  OFFLOAD_OP(For, "for", visit("folds", op.folds))
};

// (condition, fallbacks..., inputs...): what the body yields for the inputs if the i1 `condition` is true, and
// otherwise the fallbacks. Only constants come from outside, or the builder would move the body's ops out.
struct If {
  OFFLOAD_OP(If, "if")
};

// Runs the body for each index into `shape` (a *lane*), given as i64 parameters counted from 0. Each result stacks one
// of the body's yields, with `shape` as its trailing dimensions.
struct Map {
  Dims shape;
  OFFLOAD_OP(Map, "map", visit("shape", op.shape))
};

// (x, after...): x, hidden from XLA's optimiser, and not to be had before the others are.
struct Barrier {
  OFFLOAD_OP(Barrier, "barrier")
};

// The operand, as a value of its own that something can be differentiated with respect to.
struct Variable {
  int64_t serial = 0;
  OFFLOAD_OP(Variable, "variable", visit("serial", op.serial))
};

// The operand, with a derivative of zero.
struct StopGradient {
  OFFLOAD_OP(StopGradient, "stop_gradient")
};

// (x, neighbour): x. Differentiation sees the neighbour in its place, so all that follows is linearised there. It is
// for a point at which the steps of a smooth function have no derivatives, as at a repeated eigenvalue.
struct Nearby {
  OFFLOAD_OP(Nearby, "nearby")
};

// (y..., x...): the ys, which to differentiation depend on the xs too. The body is the pullback of that dependence: it
// takes a cotangent for each y, and yields one for each x.
struct CustomGradient {
  OFFLOAD_OP(CustomGradient, "custom_gradient")
};

// What the body yields for the operands, as a function that XLA does not inline. The body uses no value from outside.
struct Call {
  OFFLOAD_OP(Call, "call")
};

// (token, happens, values...): the next i64 token. If the i1 `happens` is true, the host gets the values, for the
// effect of that number, such as printing. The tokens put the records in order, and make it harmless to compute one
// twice.
struct Record {
  static constexpr std::string_view kTarget = "offload_record";  // the custom call that a CPU makes of it
  // The one that gives, for the token after a record, the bytes with which the host has answered that.
  static constexpr std::string_view kAnswerTarget = "offload_answer";
  // The one that passes a token on, and gives the nanoseconds on a clock.
  static constexpr std::string_view kClockTarget = "offload_clock";
  int64_t effect = 0;
  OFFLOAD_OP(Record, "record", visit("effect", op.effect))
};

// (token, happens, origin, to, from, x): what a Movement of every host's x gives this host, or zeros unless the i1
// `happens` is true; or with `gives_token`, the next i64 token. Ops that differ only in that are one call. The tokens
// put the calls in order, and make it harmless to compute one twice. `to` and `from` are the ranks in an exchange, or
// -1. `origin` is the token of the call that this is a derivative of, or else its own.
struct Collective {
  enum Operand : uint8_t { kToken, kHappens, kOrigin, kTo, kFrom, kArray };
  int64_t number = 0;  // of the movement
  int64_t hosts = 1;
  int64_t serial = 0;  // which its copies share. It is 0 until it has a place in the order
  bool gives_token = false;
  Movement movement() const { return static_cast<Movement>(number); }
  OFFLOAD_OP(Collective, "collective", visit("movement", op.number), visit("hosts", op.hosts),
             visit("serial", op.serial), visit("token", op.gives_token))
};

// Code of our own for a CPU, called through XLA's FFI.
struct CustomCall {
  using Options = std::vector<std::pair<std::string, int64_t>>;
  std::string target;
  Options options;
  Types results;
  Dims overwritten = {};  // pairs of an operand, and the result that starts out as it and in its memory
  OFFLOAD_OP(CustomCall, "custom_call", visit("target", op.target), visit("options", op.options),
             visit("results", op.results), visit("overwritten", op.overwritten))
};

// Generated code, which takes a pointer to each operand and each result. For a CPU it is LLVM's assembly language. For
// a GPU it is CUDA C++, to run on so many blocks of threads.
struct Kernel {
  Types results;
  Dims overwritten;  // as in a CustomCall
  int64_t blocks = 1;
  int64_t threads = 1;
  std::string source;
  Dims in_place = {};  // the results in whose memory it writes only the elements that it changes
  OFFLOAD_OP(Kernel, "kernel", visit("results", op.results), visit("overwritten", op.overwritten),
             visit("blocks", op.blocks), visit("threads", op.threads), visit("source", op.source),
             visit("in_place", op.in_place))
};

#undef OFFLOAD_OP

using Kind = std::variant<Constant, Undefined, Iota, Elementwise, Convert, Bitcast, Reshape, Broadcast, Transpose,
                          Reverse, Slice, Concatenate, DynamicSlice, DynamicUpdate, Load, Store, Gather, Scatter,
                          ScatterReduce, Reduce, CumulativeSum, Sort, Fourier, Cholesky, TriangularSolve, Routine, Dot,
                          Convolution, ConvolutionInput, ConvolutionFilter, ReduceWindow, WindowSelect, WindowScatter,
                          RandomDraw, RandomSkip, MaskUnused, While, For, If, Map, Barrier, Variable, StopGradient,
                          Nearby, CustomGradient, Call, Record, Collective, CustomCall, Kernel>;

template <class K, class... Kinds>
concept OneOf = (std::is_same_v<K, Kinds> || ...);

std::string_view name(const Kind& kind);
// An op with that name and default attributes, or with a function's name, the Elementwise of it.
std::optional<Kind> kind_named(std::string_view name);

// Whether the op has any of the traits.
bool has_trait(const Kind& kind, Trait traits);
inline bool has_body(const Kind& kind) { return has_trait(kind, Trait::kHasBody); }
inline bool is_convolution(const Kind& kind) {
  return has_trait(kind, Trait::kProduct) && has_trait(kind, Trait::kWindowed);
}

// The result types, or an Error that says which part of the op's rule is broken.
Types infer(const Kind& kind, const OpTypes& in);

}  // namespace offload::ir
