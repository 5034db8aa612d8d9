#include "core/targets/cpu/codegen/assembly.h"

#include <fmt/ranges.h>

#include <charconv>

#include "core/jit/abi.h"

namespace offload::cpu {
namespace {

using namespace ir;

// Further groups share these, which only makes LLVM more careful.
constexpr size_t kAliasTags = 32;

// Metadata is numbered: the two odds, the root of the alias tags, two nodes that forbid unrolling, and two for each
// tag.
constexpr size_t kFirstTag = 5;

// Without the widths, LLVM would split vectors of 512 bits.
constexpr std::string_view kAttributes = R"(nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512")";

}  // namespace

std::string type_name(Element element, int lanes) {
  const std::string scalar = element == Element::kF64   ? "double"
                             : element == Element::kF32 ? "float"
                                                        : fmt::format("i{}", width(element));
  return lanes == 1 ? scalar : fmt::format("<{} x {}>", lanes, scalar);
}

std::string Value::type() const { return type_name(element, lanes); }

Value constant(Element element, int64_t bits, int lanes) {
  std::string text = std::to_string(bits);
  if (element == Element::kI1) text = bits != 0 ? "true" : "false";
  if (element == Element::kF64) text = fmt::format("0x{:016X}", static_cast<uint64_t>(bits));
  if (element == Element::kF32) text = fmt::format("bitcast (i32 {} to float)", bits);
  return {lanes == 1 ? text : fmt::format("splat ({} {})", type_name(element), text), element, lanes};
}

std::optional<int64_t> known_integer(const Value& x) {
  const size_t start = x.name.starts_with("splat") ? x.name.rfind(' ') + 1 : 0;
  int64_t number = 0;
  const bool is_number =
      std::from_chars(x.name.data() + start, x.name.data() + x.name.size(), number).ec == std::errc();
  return is_number ? std::optional(number) : std::nullopt;
}

std::string Routine::allocate(int64_t bytes, std::string name) {
  prologue_ += fmt::format("  {} = alloca [{} x i8], align 16\n", name, bytes);
  return name;
}

std::string Routine::offset(const std::string& address, const Value& bytes) {
  return assign("getelementptr i8, ptr {}, {}", address, bytes);
}

Routine::Variable Routine::variable(const Value& first) {
  const Variable made{{in_prologue([&] { return assign("alloca {}", first.type()); }), first.element, first.lanes}};
  set(made, first);
  return made;
}

Value Routine::get(const Variable& variable) {
  const Value& like = variable.like;
  return {assign("load {}, ptr {}", like.type(), like.name), like.element, like.lanes};
}

void Routine::branch(const Value& condition, const std::function<void()>& taken, const std::function<void()>& otherwise,
                     Odds odds) {
  const std::string yes = label();
  const std::string no = label();
  const std::string after = otherwise ? label() : no;
  const std::string_view weights = odds == Odds::kUnknown ? "" : odds == Odds::kLikely ? ", !prof !0" : ", !prof !1";
  write("br {}, label %{}, label %{}{}", condition, yes, no, weights);
  start(yes);
  taken();
  write("br label %{}", after);
  start(no);
  if (!otherwise) return;
  otherwise();
  write("br label %{}", after);
  start(after);
}

void Routine::repeat(const Value& enters, const std::function<Value()>& iteration, bool may_unroll) {
  const std::string head = label();
  const std::string after = label();
  write("br {}, label %{}, label %{}", enters, head, after);
  start(head);
  const Value goes_on = iteration();
  write("br {}, label %{}, label %{}{}", goes_on, head, after, may_unroll ? "" : ", !llvm.loop !3");
  start(after);
}

void Routine::return_if(const Value& condition) {
  branch(condition, [&] { write("ret void"), start(label()); }, {}, Odds::kUnlikely);
}

std::string Routine::alias_tag(size_t group) {
  const size_t tag = tags_.try_emplace(group, tags_.size() % kAliasTags).first->second;
  return fmt::format("!tbaa !{}", kFirstTag + 2 * tag + 1);
}

std::string Assembly::name_of(std::string before, std::string after) {
  const auto [known, is_new] = names_.try_emplace(before + after, fmt::format("@g{}", names_.size()));
  if (is_new) text_ += std::move(before) + known->second + std::move(after);
  return known->second;
}

std::string Assembly::define(std::string_view result, std::string_view parameters, const Routine& body,
                             Inlining inlining) {
  return name_of(fmt::format("define internal {} ", result),
                 fmt::format("({}) {} #0 {{\n{}}}\n", parameters,
                             inlining == Inlining::kAlways ? "alwaysinline" : "noinline", body.text()));
}

std::string Assembly::table(Element element, std::span<const int64_t> bits) {
  std::vector<Value> items;
  items.reserve(bits.size());
  for (const int64_t item : bits) items.push_back(constant(in_memory(element), item));
  return name_of("", fmt::format(" = private constant [{} x {}] [{}], align 64\n", bits.size(),
                                 type_name(in_memory(element)), fmt::join(items, ", ")));
}

std::string Assembly::strings(std::span<const std::string> each) {
  std::vector<int64_t> bytes;
  for (const std::string& text : each) bytes.insert(bytes.end(), text.c_str(), text.c_str() + text.size() + 1);
  return table(Element::kI8, bytes);
}

std::string Assembly::finish(const Routine& entry) const {
  std::string text = fmt::format("{}\n{}define void @{}(ptr %runtime, ptr %buffers) #0 {{\n{}}}\n",
                                 fmt::join(declarations_, "\n"), text_, jit::kEntryName, entry.text());
  text += fmt::format("attributes #0 = {{ {} }}\n", kAttributes);
  text +=
      "!0 = !{!\"branch_weights\", i32 2000, i32 1}\n!1 = !{!\"branch_weights\", i32 1, i32 2000}\n!2 = "
      "!{!\"memory\"}\n!3 = distinct !{!3, !4}\n!4 = !{!\"llvm.loop.unroll.disable\"}\n";
  for (size_t node = kFirstTag; node < kFirstTag + 2 * kAliasTags; node += 2) {
    text += fmt::format("!{0} = !{{!\"{0}\", !2, i64 0}}\n!{1} = !{{!{0}, !{0}, i64 0}}\n", node, node + 1);
  }
  return text;
}

}  // namespace offload::cpu
