#include "core/eval/heap/construction.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/eval/heap/cells.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/heap/merge.h"

namespace offload::eval {

Value tuple_of(Context& cx, Arguments items) {
  Objects types;
  for (size_t i = 0; i < items.size(); ++i) {
    const Alternatives options = alternatives(items[i]);
    const auto type = [&](const Alternative& option) { return type_of(cx, option.value); };
    if (std::ranges::adjacent_find(options, std::not_equal_to<>(), type) != options.end()) {
      return split(cx, items[i], [&](const Value& alternative) -> Value {
        Values narrowed(items.begin(), items.end());
        narrowed[i] = alternative;
        return tuple_of(cx, narrowed);
      });
    }
    types.push_back(type(options[0]));
  }
  return make_struct(cx, cx.host.tuple_type(types), {items.begin(), items.end()});
}

Value assert_type(Context& cx, const Value& value, Object type, std::string_view where) {
  if (!value.as<Choice>()) return is_instance(cx, value, type) ? value : raise_type_error(cx, where, type, value);
  return split(cx, value, [&](const Value& option) { return assert_type(cx, option, type, where); });
}

Value instantiate(Context& cx, Object type, Values fields) {
  const TypeInfo& info = cx.host.info(type);
  if (info.instance) return Static{info.instance};
  if (info.category != Category::kStruct && info.category != Category::kMutable) {
    refuse(cx, fmt::format("making a {}", cx.host.show(type)), "Do it outside the compiled function.");
  }
  const size_t given = fields.size();
  fields.resize(info.fields.size());
  for (size_t i = 0; i < fields.size() && cx.is_reachable(); ++i) {
    const Object declared = info.fields[i].type;
    if (i < given) {
      fields[i] = assert_type(cx, fields[i], declared, "new");
    } else if (cx.host.is_concrete(declared) && cx.host.info(declared).is_bits) {
      fields[i] = zero_of(cx, declared);
    }
  }
  if (!cx.is_reachable()) return {};
  return info.is_cell() ? make_object(cx, type, std::move(fields)) : make_struct(cx, type, std::move(fields));
}

}  // namespace offload::eval
