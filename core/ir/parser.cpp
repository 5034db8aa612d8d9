#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <utility>

#include "core/ir/text.h"
#include "core/ir/verifier.h"

namespace offload::ir {
namespace {

constexpr int kMaxNesting = 200;

// Type rules add sizes, and multiply a size by a step. These are far above any array's, and keep that from overflowing.
constexpr int64_t kMaxSize = int64_t{1} << 48;
constexpr int64_t kMaxReach = int64_t{1} << 60;

// The largest magnitudes among an op's attributes.
class Magnitudes {
 public:
  void add(std::string_view key, std::span<const int64_t> values) {
    if (key == "bits" || key == "most_iterations") return;
    const bool is_step = key == "step" || key == "stride" || key == "strides" || key == "dilation" || key == "groups";
    int64_t& largest = is_step ? step_ : size_;
    for (const int64_t value : values) {
      if (value > kMaxSize || value < -kMaxSize) throw Error(fmt::format("{} is too large", key));
      largest = std::max(largest, std::abs(value));
    }
    if (size_ > kMaxReach / step_) throw Error(fmt::format("{} is too large", key));
  }
  void add(std::string_view key, int64_t value) { add(key, {&value, 1}); }

 private:
  int64_t size_ = 1;
  int64_t step_ = 1;
};

// Zeros do not excuse the other dimensions.
void check_size(const Type& type) {
  Dims sizes = type.shape;
  std::erase(sizes, 0);
  if (product(sizes) > kMaxSize) throw Error("too many elements");
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Graph run() && {
    try {
      graph_.main = region();
      skip_space();
      if (position_ < text_.size()) throw Error("expected the end");
      verify(graph_);
    } catch (const Error& error) {
      throw Error(fmt::format("line {}: {}", 1 + std::ranges::count(text_.substr(0, consumed_), '\n'), error.what()));
    }
    return std::move(graph_);
  }

 private:
  Region region() {
    if (++depth_ > kMaxNesting) throw Error("regions nest too deeply");
    const size_t outer_names = defined_.size();
    Region result;
    list('(', ')', [&] {
      const std::string_view name = value_name();
      expect(':');
      result.parameters.push_back(graph_.create_parameter(next<Type>()));
      define(name, result.parameters.back());
    });
    expect('{');
    while (peek() == '%') result.ops.push_back(op());
    expect_word("yield");
    result.yields = uses();
    expect('}');
    --depth_;
    for (; defined_.size() > outer_names; defined_.pop_back()) names_.erase(defined_.back());
    return result;
  }

  OpId op() {
    std::vector<std::string_view> names = {value_name()};
    while (accept(',')) names.push_back(value_name());
    expect('=');
    Kind kind = known(kind_named(word()), "an op");
    Values operands = uses();
    const bool has_attributes = has_body(kind) ? peek() == '{' : !holds_alternative<Elementwise>(kind);
    if (has_attributes) std::visit([&](auto& op) { attributes(op); }, kind);
    Region body = has_body(kind) ? region() : Region{};
    const OpId id = graph_.create_op(std::move(kind), std::move(operands), std::move(body));
    const Values& results = graph_.op(id).results;
    if (results.size() != names.size()) throw Error(fmt::format("the op has {} results", results.size()));
    for (size_t i = 0; i < names.size(); ++i) {
      if (accept(i == 0 ? ':' : ',') && next<Type>() != graph_.type(results[i])) {
        throw Error("the result's type is " + to_string(graph_.type(results[i])));
      }
      check_size(graph_.type(results[i]));
      define(names[i], results[i]);
    }
    return id;
  }

  void attributes(auto& op) {
    bool any = false;
    Magnitudes magnitudes;
    op.attributes(op, [&](std::string_view key, auto& value) {
      if (is_optional(key) && peek() == '}') return;
      expect(std::exchange(any, true) ? ',' : '{');
      expect_word(key);
      expect('=');
      read(value);
      if constexpr (OneOf<std::decay_t<decltype(value)>, Dims, int64_t>) magnitudes.add(key, value);
    });
    if (any) expect('}');
  }

  template <class T>
  T next() {
    T value{};
    read(value);
    return value;
  }

  void read(std::string& value) {
    value = word();
    if (value == "_") value.clear();
  }
  void read(Element& value) { value = known(element_named(word()), "an element type"); }
  void read(Function& value) { value = known(function_named(word()), "a function"); }
  template <OneOf<int64_t, Type> T>
  void read(std::vector<T>& values) {
    list('[', ']', [&] { values.push_back(next<T>()); });
  }

  void read(bool& value) {
    const std::string_view text = word();
    if (text != "true" && text != "false") throw Error("expected true or false");
    value = text == "true";
  }

  void read(int64_t& value) {
    const std::string_view text = word();
    const auto [end, status] = std::from_chars(text.begin(), text.end(), value);
    if (status != std::errc() || end != text.end()) throw Error("expected an integer");
  }

  void read(Type& value) {
    read(value.element);
    if (peek() == '[') read(value.shape);
    if (std::ranges::any_of(value.shape, [](int64_t size) { return size < 0; })) throw Error("negative size");
    check_size(value);
  }

  void read(CustomCall::Options& options) {
    list('{', '}', [&] {
      const std::string_view key = word();
      expect('=');
      options.emplace_back(key, next<int64_t>());
    });
  }

  // Operands end with the line, which tells an op that has none from the next op's results.
  Values uses() {
    Values ids;
    if (peek() != '%' || text_.find('\n', consumed_) < position_) return ids;
    do {
      const std::string_view name = value_name();
      const auto found = names_.find(name);
      if (found == names_.end()) throw Error(fmt::format("%{} is not defined", name));
      ids.push_back(found->second);
    } while (accept(','));
    return ids;
  }

  void define(std::string_view name, ValueId id) {
    if (!names_.emplace(name, id).second) throw Error(fmt::format("%{} is defined twice", name));
    defined_.push_back(name);
  }

  std::string_view value_name() {
    expect('%');
    return word();
  }

  void list(char open, char close, const auto& item) {
    expect(open);
    if (accept(close)) return;
    do item();
    while (accept(','));
    expect(close);
  }

  template <class T>
  static T known(std::optional<T> found, std::string_view what) {
    if (!found) throw Error(fmt::format("expected {}", what));
    return *std::move(found);
  }

  std::string_view word() {
    skip_space();
    const size_t start = position_;
    const auto belongs = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.'; };
    while (position_ < text_.size() && belongs(static_cast<unsigned char>(text_[position_]))) ++position_;
    consumed_ = position_;
    if (position_ == start) throw Error("expected a name or a number");
    return text_.substr(start, position_ - start);
  }

  void expect_word(std::string_view expected) {
    if (word() != expected) throw Error(fmt::format("expected '{}'", expected));
  }

  void expect(char c) {
    if (accept(c)) return;
    consumed_ = position_;
    throw Error(fmt::format("expected '{}'", c));
  }

  bool accept(char c) {
    if (peek() != c) return false;
    consumed_ = ++position_;
    return true;
  }

  char peek() {
    skip_space();
    return position_ < text_.size() ? text_[position_] : '\0';
  }

  void skip_space() {
    const auto skip_blanks = [&] { position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size()); };
    for (skip_blanks(); text_.substr(position_).starts_with('#'); skip_blanks()) {
      position_ = std::min(text_.find('\n', position_), text_.size());
    }
  }

  std::string_view text_;
  size_t position_ = 0;
  size_t consumed_ = 0;  // the end of the last token
  int depth_ = 0;
  Graph graph_;
  std::map<std::string_view, ValueId> names_;
  std::vector<std::string_view> defined_;  // those names, in order
};

}  // namespace

Graph parse(std::string_view text) { return Parser(text).run(); }

}  // namespace offload::ir
