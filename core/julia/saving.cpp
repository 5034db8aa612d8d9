// The C functions behind Offload.save. src/saved describes the call, and these add the graph and write the file.
#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/formats/safetensors.h"
#include "core/julia/exports.h"
#include "core/julia/json.h"
#include "core/julia/program.h"
#include "core/saved/export.h"
#include "core/saved/inputs.h"
#include "core/saved/writer.h"

namespace offload::julia {
namespace {

using eval::Input;
using formats::Bytes;

// In the order of their enumerations.
constexpr std::array kSources = {"argument", "global", "constant", "call", "field", "element", "storage"};
constexpr std::array kChecks = {"undefined", "identical", "type", "object", "storage", "alias"};
constexpr std::array kKinds = {"undefined", "constant", "scalar", "struct", "memory_ref",
                               "mutable",   "call",     "choice", "throw"};

// Makes the SimpleVectors that src/saved/interface.jl reads.
class Lister {
 public:
  explicit Lister(Roots& roots) : roots_(roots) {}

  Object interface(const eval::Interface& interface, const Objects& held) {
    const auto row = [&](const Input& in) {
      return list({symbol(kSources, in.source), number(in.parent + 1), number(in.index), symbol(kChecks, in.check),
                   in.expected, number(in.length), number(in.alias + 1), boolean(in.is_exclusive),
                   roots_.string(in.path), held[static_cast<size_t>(&in - interface.inputs.data())]});
    };
    return list({each(interface.inputs, row), each(interface.parameters, [&](size_t i) { return number(i + 1); }),
                 each(interface.mutables, [&](const eval::Mutable& object) { return cell(object); }),
                 recipe(interface.outcome)});
  }

 private:
  Object recipe(const eval::Recipe& whole) {
    return list({symbol(kKinds, whole.kind), whole.object, number(whole.index),
                 each(whole.parts, [&](const eval::Recipe& part) { return recipe(part); })});
  }

  Object cell(const eval::Mutable& object) {
    return list({object.type, object.input ? number(*object.input + 1) : nullptr, number(object.length),
                 each(object.slots, [&](const auto& slot) { return list({number(slot.first), recipe(slot.second)}); }),
                 each(object.data, [&](const auto& data) { return list({data.type, number(data.result)}); }),
                 object.tags ? number(*object.tags) : nullptr, symbol(saved::kFootprints, object.footprint.kind),
                 each(object.footprint.results, [&](size_t result) { return number(result); })});
  }

  Object each(const auto& items, const auto& convert) {
    Objects converted;
    for (const auto& item : items) converted.push_back(convert(item));
    return roots_.list(converted);
  }

  Object list(Objects items) {
    std::ranges::replace(items, Object{}, nothing());
    return roots_.list(items);
  }

  Object number(auto value) { return roots_.integer(static_cast<int64_t>(value)); }
  static Object symbol(const auto& names, auto value) {
    return handle(jl_symbol(names.at(static_cast<size_t>(value))));
  }

  Roots& roots_;
};

// The present value of each input that is within the function, a global or a constant, and null for the others. Throws
// a Mismatch unless they are still what the program was compiled for.
Objects find_held(Roots& roots, const std::vector<Input>& inputs, Object function) {
  using enum Input::Source;
  eval::Interface held;
  std::vector<std::optional<size_t>> positions(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    Input input = inputs[i];
    const bool has_parent = input.is_part();
    if (has_parent ? !positions[input.parent] : input.source == kCall || input.index > 0) continue;
    if (input.check == Input::Check::kAlias && !positions[input.alias]) continue;
    if (has_parent) input.parent = *positions[input.parent];
    if (input.check == Input::Check::kAlias) input.alias = *positions[input.alias];
    positions[i] = held.inputs.size();
    held.inputs.push_back(std::move(input));
  }
  const std::vector<Bound> bound = bind_inputs(roots, held, {&function, 1});
  Objects objects;
  for (const std::optional<size_t>& position : positions)
    objects.push_back(position ? bound[*position].object : nullptr);
  return objects;
}

}  // namespace

// Returns a String if something that the function holds is no longer what the program was compiled for.
OFFLOAD_EXPORT Object offload_interface(Object vector, const Program* program, Object function) {
  return guarded(vector, [&](Roots& roots) {
    if (!program->interface().effects.empty()) {
      throw std::invalid_argument("a program that prints or logs cannot be saved, since that takes Julia");
    }
    try {
      return Lister(roots).interface(program->interface(), find_held(roots, program->interface().inputs, function));
    } catch (const Mismatch& mismatch) {
      return roots.string(mismatch.reason);
    }
  });
}

// `what` is :program, :weights or :stablehlo.
OFFLOAD_EXPORT Object offload_save(Object vector, const Program* program, Object members, Object values, Object what,
                                   Object destination) {
  return guarded(vector, [&](Roots& roots) {
    const formats::Json manifest = to_json(roots, members);
    std::vector<Bytes> data;
    for (const Object value : items(values)) data.push_back({bytes_of(value)});
    const std::string kind = text_of(what);
    const std::string path = text_of(destination);

    const CollectorFree scope;
    const std::vector<Bytes> blobs = saved::assemble(manifest.object(), program->graph(), program->options(), data);
    const saved::Program checked = saved::parse_program(blobs);
    if (kind == "stablehlo") {
      saved::write_export(checked, path);
      return nothing();
    }
    formats::AtomicFile file(path);
    if (kind == "weights") {
      formats::write_safetensors(file, {saved::stored_tensors(checked, false), {}});
    } else {
      saved::pack(file, blobs);
    }
    file.commit();
    return nothing();
  });
}

}  // namespace offload::julia
