#include "core/saved/writer.h"

#include <algorithm>

#include "core/backend/float64.h"
#include "core/ir/text.h"
#include "core/transforms/pipeline/forms.h"

namespace offload::saved {
namespace {

using formats::Json;

enum Blob : size_t { kManifest, kStablehlo, kIr, kData };

Json with_type(Json::Object members, const ir::Type& type) {
  members.emplace_back("element", name(type.element));
  members.emplace_back("shape", Json::Array(type.shape.begin(), type.shape.end()));
  return members;
}

}  // namespace

std::vector<Bytes> assemble(Json::Object manifest, const ir::Graph& graph, const Portable& portable,
                            const backend::Options& options, std::span<const Bytes> data) {
  Json& listed = std::ranges::find(manifest, "parameters", &Json::Object::value_type::first)->second;
  Json::Array parameters, results;
  for (const ir::ValueId id : graph.main.parameters) {
    parameters.push_back(with_type(listed.array().at(parameters.size()).object(), graph.type(id)));
  }
  for (const ir::ValueId id : graph.main.yields) results.push_back(with_type({}, graph.type(id)));
  listed = std::move(parameters);
  manifest.emplace_back("results", std::move(results));
  Json::Array definitions;
  for (const auto& [key, definition] : options.definitions) {
    definitions.push_back(Json::Object{{"function", name(key.first)}, {"ir", ir::print(*definition)}});
  }
  manifest.emplace_back("definitions", std::move(definitions));
  manifest.emplace_back("kernels", options.kernels);
  manifest.emplace_back("precision", kPrecisions.at(static_cast<size_t>(options.precision)));

  std::vector<Bytes> blobs(kData);
  blobs.insert(blobs.end(), data.begin(), data.end());
  const auto add_ir = [&](const std::string& member, const ir::Graph& form, size_t blob) {
    manifest.emplace_back(member, Json::Object{{"version", kIrVersion}, {"blob", blob}});
    blobs.resize(std::max(blobs.size(), blob + 1));
    blobs[blob] = formats::copy_of(ir::print(form));
  };
  if (graph.has<ir::Routine>()) add_ir("library_ir", graph, blobs.size());
  if (const auto* plain = get_if<ir::Graph>(&portable)) {
    const ir::Graph arrays = transforms::to_array_form(*plain);
    // The IR's text does not say which Float64s are the user's.
    manifest.emplace_back("needs_float64", !options.accepts_emulation && backend::find_float64(arrays).has_value());
    manifest.emplace_back("stablehlo", size_t{kStablehlo});
    blobs[kStablehlo] = formats::copy_of(backend::lower_portably(arrays, options).stablehlo);
    add_ir("ir", *plain, kIr);
  } else {
    manifest.emplace_back("needs_cpu", get<std::string>(portable));
  }
  blobs[kManifest] = formats::copy_of(Json(std::move(manifest)).dump());
  return blobs;
}

}  // namespace offload::saved
