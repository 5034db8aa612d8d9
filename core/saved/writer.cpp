#include "core/saved/writer.h"

#include <algorithm>

#include "core/backend/float64.h"
#include "core/ir/text.h"
#include "core/transforms/pipeline/forms.h"

namespace offload::saved {
namespace {

using formats::Json;

enum Blob : size_t { kManifest, kStablehlo, kIr };

Json with_type(Json::Object members, const ir::Type& type) {
  members.emplace_back("element", name(type.element));
  members.emplace_back("shape", Json::Array(type.shape.begin(), type.shape.end()));
  return members;
}

}  // namespace

std::vector<Bytes> assemble(Json::Object manifest, const ir::Graph& graph, const backend::Options& options,
                            std::span<const Bytes> data) {
  Json& listed = std::ranges::find(manifest, "parameters", &Json::Object::value_type::first)->second;
  Json::Array parameters, results;
  for (const ir::ValueId id : graph.main.parameters) {
    parameters.push_back(with_type(listed.array().at(parameters.size()).object(), graph.type(id)));
  }
  for (const ir::ValueId id : graph.main.yields) results.push_back(with_type({}, graph.type(id)));
  listed = std::move(parameters);
  manifest.emplace_back("results", std::move(results));
  manifest.emplace_back("stablehlo", size_t{kStablehlo});
  manifest.emplace_back("ir", Json::Object{{"version", kIrVersion}, {"blob", size_t{kIr}}});
  Json::Array definitions;
  for (const auto& [key, definition] : options.definitions) {
    definitions.push_back(Json::Object{{"function", name(key.first)}, {"ir", ir::print(*definition)}});
  }
  manifest.emplace_back("definitions", std::move(definitions));
  manifest.emplace_back("kernels", options.kernels);
  manifest.emplace_back("precision", kPrecisions.at(static_cast<size_t>(options.precision)));
  const ir::Graph arrays = transforms::to_array_form(graph);
  // The IR's text does not say which Float64s are the user's.
  manifest.emplace_back("needs_float64", !options.accepts_emulation && backend::find_float64(arrays).has_value());

  std::vector<Bytes> blobs = {formats::copy_of(Json(std::move(manifest)).dump()),
                              formats::copy_of(backend::lower_portably(arrays, options).stablehlo),
                              formats::copy_of(ir::print(graph))};
  blobs.insert(blobs.end(), data.begin(), data.end());
  return blobs;
}

}  // namespace offload::saved
