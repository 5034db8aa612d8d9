#include <fmt/format.h>

#include "core/cli/given.h"
#include "core/cli/timing.h"

namespace offload::cli {

Report bench(const Options& options) {
  const saved::Program program = saved::read_program(options.path);
  saved::Contents inputs = given_inputs(program, options);
  const backend::Device& device = given_device(options);
  const Stopwatch watch;
  saved::Runner runner(program, device);
  const double compile_seconds = watch.seconds();
  const bool is_cached = runner.executable().is_from_cache();

  runner.keep(std::move(inputs));
  saved::Results first = runner.run();
  backend::synchronize();
  if (const saved::State state = first.state(program); state.threw()) return thrown(state);
  const auto [least, median, most] = time_runs(runner, options.runs);

  return {
      fmt::format("{} on {} ({})\n  compile  {:10.3f} s{}\n  run      {:10.3f} ms (median of {}; {:.3f} to {:.3f})\n",
                  program.name, device.name(), device.chip().kind, compile_seconds,
                  is_cached ? " (from the cache)" : "", 1e3 * median, options.runs, 1e3 * least, 1e3 * most),
      {{"name", program.name},
       {"device", device.name()},
       {"kind", device.chip().kind},
       {"compile_seconds", compile_seconds},
       {"from_cache", is_cached},
       {"runs", options.runs},
       {"median_seconds", median},
       {"min_seconds", least},
       {"max_seconds", most}}};
}

}  // namespace offload::cli
