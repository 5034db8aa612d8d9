#include "core/saved/export.h"

#include "core/cli/commands.h"

namespace offload::cli {

Report export_stablehlo(const Options& options) {
  const auto weights = saved::write_export(saved::read_program(options.path), options.output);
  return {"wrote " + options.output + (weights ? " and " + weights->string() : "") + "\n",
          {{"module", options.output}, {"weights", weights ? Json(weights->string()) : Json()}}};
}

}  // namespace offload::cli
