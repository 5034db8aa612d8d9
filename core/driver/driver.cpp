#include "core/driver/driver.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/driver/in_place.h"
#include "core/driver/prune.h"
#include "core/driver/simplify_footprints.h"
#include "core/ir/rewriter.h"
#include "core/transforms/pipeline/forms.h"

namespace offload::driver {
namespace {

using signature::Mutable;

// Array form has decided bounds checks, and shown which elements the loops write. The signature follows.
void fit_signature(Computation& arrays, const Residents& residents, bool may_patch, bool may_lend) {
  auto& [graph, signature] = arrays;
  std::vector<bool> is_resident(signature.inputs.size());
  for (size_t i = 0; i < residents.size(); ++i) is_resident[i] = residents[i] != nullptr;
  simplify_footprints(graph, signature, is_resident, may_patch, may_lend);
  settle_choices(graph, signature);
  prune_results(graph, signature);
  prune_parameters(graph, signature);
  if (may_lend) add_destinations(graph, signature);
}

// Puts zeros in place of the parameters for all other inputs.
ir::Graph reading_only(const std::set<size_t>& inputs, const Computation& computation) {
  ir::Builder b;
  ir::Values arguments = b.inputs(computation.graph.types(computation.graph.main.parameters));
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!inputs.contains(computation.signature.parameters[i])) arguments[i] = b.zeros(b.type(arguments[i]));
  }
  ir::Values results = ir::inline_graph(b, computation.graph, arguments);
  return std::move(b).finish(std::move(results));
}

}  // namespace

Translation translate(const Computation& structured, const backend::Device& device, const backend::Options& options,
                      Residents residents) {
  residents.resize(structured.signature.inputs.size());
  Computation arrays{backend::lower_structure(structured.graph, device, options), structured.signature};
  const bool may_lend = device.is_one_cpu() && options.kernels;
  fit_signature(arrays, residents, /*may_patch=*/device.is_one_cpu(), may_lend);
  backend::Boundary boundary = plan_boundary(arrays.graph, arrays.signature, residents, device, may_lend);
  boundary.may_pack = may_lend;
  backend::Module module =
      backend::lower(without_patched_arrays(arrays.graph, arrays.signature), device, options, boundary);
  return {std::move(arrays), std::move(module)};
}

Computation trimmed(Computation structured) {
  Computation arrays{transforms::to_array_form(structured.graph), structured.signature};
  settle_choices(arrays.graph, structured.signature);
  fit_signature(arrays, {}, /*may_patch=*/false, /*may_lend=*/false);
  // A count or a list of positions exists only in array form, so the marks stay for `translate` to find it again.
  std::map<size_t, const signature::Footprint*> footprints;  // by input
  for (const Mutable& object : arrays.signature.mutables) {
    if (object.input && object.footprint.results.empty()) footprints[*object.input] = &object.footprint;
  }
  for (Mutable& object : structured.signature.mutables) {
    if (object.input && footprints.contains(*object.input)) object.footprint = *footprints.at(*object.input);
  }
  const std::vector<size_t>& read = arrays.signature.parameters;
  structured.graph = reading_only({read.begin(), read.end()}, structured);
  prune_results(structured.graph, structured.signature);
  prune_parameters(structured.graph, structured.signature);
  return structured;
}

}  // namespace offload::driver
