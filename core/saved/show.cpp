#include "core/saved/show.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/saved/numbers.h"

namespace offload::saved {
namespace {

using Kind = Node::Kind;
using Form = Type::Form;
using Texts = std::vector<std::string>;

// Julia keeps a Char's UTF-8 in the high bytes of a word.
std::string character(const formats::Tensor& word) {
  std::string text(word.bytes.view.rbegin(), word.bytes.view.rend());
  return text.substr(0, std::max<size_t>(text.find('\0'), 1));
}

class Printer {
 public:
  explicit Printer(const State& state) : state_(state) {}

  std::string text(const Item& item, bool is_bare) {
    if (budget_-- <= 0) return "…";
    const Type& type = state_.type(item);
    if (!item.node) return plain(item, is_bare);
    const Node& node = *item.node;
    const auto quoted = [&](const std::string& string) { return is_bare ? string : fmt::format("{:?}", string); };
    switch (node.kind) {
      case Kind::kUndefined:
        return "#undef";
      case Kind::kAtom:
        return type.name == "String"               ? quoted(node.text)
               : type.name == "Symbol" && !is_bare ? ":" + node.text
                                                   : node.text;
      case Kind::kCall:
        return quoted(node.text == "string" ? fmt::format("{}", fmt::join(parts(item, true), ""))
                                            : fmt::format("{}({})", node.text, fmt::join(parts(item, false), ", ")));
      case Kind::kStruct:
        if (type.form != Form::kText) return record(item);
        return quoted(fmt::format("{}", fmt::join(parts(state_.part(item, 0), true), "")));
      case Kind::kArray:
      case Kind::kStorage:
        return is_bare ? values(state_.elements(item), type) : outline(state_.elements(item), type);
      case Kind::kUnread:
      case Kind::kWindow:
      case Kind::kNumber:
      case Kind::kChoice:
        break;
    }
    return type.name;
  }

 private:
  Texts parts(const Item& item, bool is_bare) {
    Texts texts;
    for (size_t i = 0; item.node && i < item.node->parts.size() && budget_ >= 0; ++i) {
      texts.push_back(text(state_.part(item, i), is_bare));
    }
    return texts;
  }

  std::string record(const Item& item) {
    const Type& type = state_.type(item);
    Texts fields = parts(item, false);
    if (type.form == Form::kTuple) return fmt::format("({}{})", fmt::join(fields, ", "), fields.size() == 1 ? "," : "");
    for (size_t i = 0; i < fields.size(); ++i) fields[i] = type.fields[i] + " = " + fields[i];
    return fmt::format("{}({})", type.name.starts_with("NamedTuple{") ? "" : type.name, fmt::join(fields, ", "));
  }

  std::string plain(const Item& item, bool is_bare) const {
    const Type& type = state_.type(item);
    if (type.columns.empty())
      return type.name == "Nothing" ? "nothing" : type.name == "Missing" ? "missing" : type.name;
    if (type.name == "Char")
      return fmt::format("{0}{1}{0}", is_bare ? "" : "'", character(state_.read(item, type.columns[0])));
    Texts numbers;
    for (const Column& column : type.columns) numbers.push_back(spell(state_.read(item, column)));
    if (type.columns[0].path.empty()) return numbers[0];
    return fmt::format("{}({})", type.form == Form::kTuple ? "" : type.name, fmt::join(numbers, ", "));
  }

  // An exception may have only the size of an array, so elements are shown only where the program printed them.
  static std::string outline(const Elements& elements, const Type& type) {
    return fmt::format("{}{} {}", fmt::join(elements.dims, "×"), elements.dims.size() == 1 ? "-element" : "",
                       type.name);
  }

  std::string values(const Elements& elements, const Type& type) {
    if (elements.dims.size() != 1) return outline(elements, type);
    Texts texts;
    for (size_t i = 0; i < elements.count() && budget_ >= 0; ++i)
      texts.push_back(text(state_.element(elements, i), false));
    return fmt::format("[{}]", fmt::join(texts, ", "));
  }

  const State& state_;
  int budget_ = 200;  // in items
};

}  // namespace

std::string show(const State& state, const Item& item) { return Printer(state).text(item, false); }

std::string print(const State& state, const Item& item) { return Printer(state).text(item, true); }

std::string show_exception(const State& state, const Item& exception) {
  const Type& type = state.type(exception);
  if (type.fields != Texts{"msg"}) return show(state, exception);
  return type.name + ": " + print(state, state.part(exception, 0));
}

std::vector<std::string> exception_types(const Program& program) {
  std::set<std::string> names;
  std::set<size_t> pending;
  if (program.thrown) pending.insert(*program.thrown);
  // Highest first, since a choice comes after the choices among its parts.
  while (!pending.empty()) {
    const Node& node = program.nodes[pending.extract(std::prev(pending.end())).value()];
    if (node.kind == Kind::kChoice) pending.insert(node.parts.begin(), node.parts.end());
    if (node.kind != Kind::kChoice) names.insert(program.types[node.type].name);
  }
  return {names.begin(), names.end()};
}

}  // namespace offload::saved
