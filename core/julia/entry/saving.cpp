// The C functions behind Offload.save. src/saved describes the call, and these add the graph and write the file.
#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

#include "core/formats/safetensors.h"
#include "core/julia/caller.h"
#include "core/julia/definitions.h"
#include "core/julia/device.h"
#include "core/julia/exports.h"
#include "core/julia/json.h"
#include "core/julia/program.h"
#include "core/saved/export.h"
#include "core/saved/inputs.h"
#include "core/saved/writer.h"

namespace offload::julia {
namespace {

using formats::Bytes;
using signature::Input;

// In the order of their enumerations.
constexpr std::array kSources = {"argument", "global",  "constant", "call",   "field",
                                 "element",  "storage", "size",     "extent", "packed"};
constexpr std::array kChecks = {"any", "undefined", "identical", "type", "object", "storage", "size", "alias"};
constexpr std::array kKinds = {"undefined", "constant", "scalar", "struct", "memory_ref",
                               "mutable",   "call",     "choice", "throw"};

// Makes the SimpleVectors that src/saved/writing/signature.jl reads.
class Lister {
 public:
  explicit Lister(Roots& roots) : roots_(roots) {}

  Object signature(const signature::Signature& signature, const Objects& held) {
    const auto integer = [&](int64_t extent) { return number(extent); };
    const auto row = [&](const Input& in) {
      return list({symbol(kSources, in.source), number(in.parent + 1), number(in.index), symbol(kChecks, in.check),
                   in.expected, number(in.length), number(in.alias + 1), boolean(in.is_exclusive),
                   roots_.string(in.path), in.scope, held[static_cast<size_t>(&in - signature.inputs.data())],
                   each(in.least, integer), each(in.dims, integer)});
    };
    return list({each(signature.inputs, row), each(signature.parameters, [&](size_t i) { return number(i + 1); }),
                 each(signature.mutables, [&](const signature::Mutable& object) { return cell(object); }),
                 recipe(signature.outcome)});
  }

 private:
  Object recipe(const signature::Recipe& whole) {
    return list({symbol(kKinds, whole.kind), whole.object, number(whole.index),
                 each(whole.parts, [&](const signature::Recipe& part) { return recipe(part); })});
  }

  Object cell(const signature::Mutable& object) {
    return list({object.type, object.input ? number(*object.input + 1) : nullptr, number(object.length),
                 each(object.slots, [&](const auto& slot) { return list({number(slot.first), recipe(slot.second)}); }),
                 each(object.data, [&](const auto& data) { return list({data.type, number(data.result)}); }),
                 object.tags ? number(*object.tags) : nullptr, symbol(saved::kFootprints, object.footprint.kind),
                 each(object.footprint.results, [&](size_t result) { return number(result); }),
                 boolean(object.extent.has_value()), boolean(object.home.kind != signature::Recipe::Kind::kUndefined)});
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
// a SignatureMismatch unless they are still what the program was compiled for.
Objects find_held(Roots& roots, const std::vector<Input>& inputs, Object function) {
  using enum Input::Source;
  signature::Signature held;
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
  std::vector<Bound> bound;
  try {
    bound = Caller(roots, held.inputs, {&function, 1}).bind();
  } catch (const Mismatch& mismatch) {
    throw Thrown{exception_for(roots, held, mismatch)};
  }
  Objects objects;
  for (const std::optional<size_t>& position : positions)
    objects.push_back(position ? bound[*position].object : nullptr);
  return objects;
}

saved::Portable portable_form(Roots& roots, Host& host, const ir::Graph& graph) {
  try {
    return graph.has<ir::Routine>() ? without_routines(roots, host, graph, /*has_float64=*/false) : graph;
  } catch (const NoDefinition& missing) {
    return missing.refusal.construct;
  }
}

}  // namespace

// Returns a pointer to the computation that is to be saved, and its signature.
OFFLOAD_EXPORT Object offload_julia_trim(Object vector, const Program* program, Object function) {
  return guarded(vector, [&](Roots& roots) {
    if (!program->signature().effects.empty()) {
      throw std::invalid_argument(
          "a program that prints or logs cannot be saved, since that takes Julia. Nor can one that reads the clock or "
          "calls back");
    }
    if (program->signature().conversation != 0) {
      throw std::invalid_argument("a program that communicates with other hosts cannot be saved");
    }
    const Objects held = find_held(roots, program->signature().inputs, function);
    std::unique_ptr<driver::Computation> computation;
    {
      const CollectorFree scope;
      computation = std::make_unique<driver::Computation>(driver::trimmed(program->structured()));
    }
    const Object listed = Lister(roots).signature(computation->signature, held);
    return roots.list(Objects{roots.keep(jl_box_voidpointer(computation.release())), listed});
  });
}

OFFLOAD_EXPORT void offload_julia_free_trimmed(driver::Computation* trimmed) { free_unless_exiting(trimmed); }

// `what` is :program, :weights or :stablehlo.
OFFLOAD_EXPORT Object offload_julia_save(Object vector, const driver::Computation* trimmed, Object options,
                                         Object members, Object values, Object what, Object destination) {
  return guarded(vector, [&](Roots& roots) {
    const formats::Json manifest = to_json(roots, members);
    std::vector<Bytes> data;
    for (const Object value : items(values)) data.push_back({bytes_of(value)});
    backend::Options chosen = options_of(options);
    Host host(roots, roots.vector({}));
    const saved::Portable portable = portable_form(roots, host, trimmed->graph);
    if (chosen.kernels) chosen.definitions = find_definitions(roots, host, trimmed->graph);
    const std::string kind = text_of(what);
    const std::string path = text_of(destination);

    const CollectorFree scope;
    const std::vector<Bytes> blobs = saved::assemble(manifest.object(), trimmed->graph, portable, chosen, data);
    const saved::Program checked = saved::parse_program(blobs);
    if (kind == "stablehlo") {
      saved::write_export(checked, path);
      return nothing();
    }
    formats::AtomicFile file(path);
    if (kind == "weights") {
      formats::write_safetensors(file, {saved::stored_tensors(checked, false), {}});
    } else {
      saved::pack(file, blobs, saved::version_for(checked));
    }
    file.commit();
    return nothing();
  });
}

}  // namespace offload::julia
