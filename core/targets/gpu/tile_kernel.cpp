// Each block copies a tile of every array state to shared memory, and iterates there. The tiles overlap by a halo: each
// iteration spoils as many cells at a tile's edge as it reaches for neighbours, and only the rest are copied back. The
// loop suits if the code for a cell asks for states only at fixed offsets from that cell.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/targets/gpu/writer.h"

namespace offload::gpu {
namespace {

using namespace ir;

int64_t knob(const char* name, int64_t usual) { return std::getenv(name) ? std::atol(std::getenv(name)) : usual; }

// A smaller grid is left to one block.
constexpr int64_t kFewestCells = 1 << 12;
// The farthest neighbour, along any dimension.
constexpr int64_t kMostShift = 4;

using Pair = std::array<int64_t, 2>;

// A grid of one dimension has a second of size 1. A thread takes a strip of cells along the second, so that the
// compiler loads their common neighbours once.
struct Tiling {
  Pair threads{};
  int64_t strip = 1;
  Pair halo{};
  int64_t iterations = 1;

  int64_t size(size_t d) const { return threads.at(d) * (d == 1 ? strip : 1); }
  int64_t kept(size_t d) const { return size(d) - 2 * halo.at(d); }
  // Before and after a tile in memory, for the neighbours of cells at its edge.
  int64_t margin() const { return kMostShift * (size(1) == 1 ? 1 : size(0) + 1); }
};

class TileWriter : public Writer {
 public:
  TileWriter(const Graph& graph, const Op& loop, Dims grid, const Tiling& tiling)
      : Writer(graph, loop), grid_(std::move(grid)), tiling_(tiling) {}

  // How many cells one iteration spoils.
  Pair reach() const { return reach_; }

  LoopKernel write() {
    for (const ValueId operand : loop_.operands) add_operand(operand);
    const Pair tiles = {tiles_along(0), tiles_along(1)};
    locate(tiles[0]);
    Variables scalars;
    for (const size_t i : scalars_of(loop_)) scalars[i] = source_.variable(elements_.type_name(loop_.operands[i]), "*" + input(i));
    bind_scalars(loop_.body.parameters, scalars);
    for (const size_t i : arrays_of(loop_)) load(i);
    source_.line("__syncthreads();");
    source_.line("#pragma unroll 1");
    source_.block(fmt::format("for (int done = 0; done < {} && {}; ++done)", tiling_.iterations, scalars.at(0)), [&] {
      const Variables next = compute_next(loop_, scalars);
      update_arrays();
      assign(scalars, next);
    });
    for (const size_t i : arrays_of(loop_)) unload(i);
    store_scalars(scalars);
    made_.iterations = tiling_.iterations;
    return finish(tiles[0] * tiles[1], tiling_.threads[0] * tiling_.threads[1]);
  }

 private:
  int64_t extent(size_t d) const { return d < grid_.size() ? grid_[d] : 1; }
  int64_t tiles_along(size_t d) const { return (extent(d) + tiling_.kept(d) - 1) / tiling_.kept(d); }
  static std::string tile(size_t state) { return fmt::format("tile{}", state); }

  // The first cell of the thread's strip is (x, y) in the tile, and (gx, gy) in the grid.
  void locate(int64_t tiles_across) {
    source_.line(fmt::format("const index x = threadIdx.x % {0}, y = threadIdx.x / {0} * {1};", tiling_.size(0), tiling_.strip));
    source_.line(fmt::format("const index gx = index(blockIdx.x % {}) * {} - {} + x;", tiles_across, tiling_.kept(0), tiling_.halo[0]));
    source_.line(fmt::format("const index gy = index(blockIdx.x / {}) * {} - {} + y;", tiles_across, tiling_.kept(1), tiling_.halo[1]));
    declarations_ += "  extern __shared__ __align__(16) char tiles[];\n";
  }

  // `body` gets the cell's position in the strip, and its index in the grid.
  void for_each_cell(const std::function<void(const std::string&, const std::string&)>& body) {
    source_.repeat(tiling_.strip, [&](const std::string& k) {
      row_ = k;
      cell_ = {{"gx"}, {source_.let("index", "gy + " + k)}};
      cell_.resize(grid_.size());
      body(k, elements_.index_of(cell_, grid_));
    });
    cell_.clear();
  }

  // Of the current cell's neighbour, in a tile.
  std::string slot(size_t state, Pair shift = {}) const {
    return fmt::format("{}[{} * {} + {}]", tile(state), row_, tiling_.size(0), shift[0] + shift[1] * tiling_.size(0));
  }

  void load(size_t state) {
    const ValueId first = loop_.operands[state];
    if (count(first) != product(grid_)) throw Unsuitable{};
    const int64_t bytes = std::max(width(graph_.type(first).element) / 8, 1);
    source_.line(fmt::format("{0}* const {1} = reinterpret_cast<{0}*>(tiles + {2}) + {3} + x + y * {4};", elements_.type_name(first),
                             tile(state), made_.kernel.shared_bytes, tiling_.margin(), tiling_.size(0)));
    made_.kernel.shared_bytes += ((tiling_.size(0) * tiling_.size(1) + 2 * tiling_.margin()) * bytes + 15) / 16 * 16;
    for_each_cell([&](const std::string& /*k*/, const std::string& i) {
      source_.line(fmt::format("{} = {};", slot(state), elements_.load(first, input(state), i)));
    });
    bind_tile(loop_.body.parameters[state], state);
  }

  void unload(size_t state) {
    for_each_cell([&](const std::string& k, const std::string& i) {
      source_.line(fmt::format("if (op_ult<index>(x - {}, {}) & op_ult<index>(y + {} - {}, {}) & (gx < {}) & (gy + {} < {})) {}[{}] = {};",
                               tiling_.halo[0], tiling_.kept(0), k, tiling_.halo[1], tiling_.kept(1), extent(0), k, extent(1),
                               output(state), i, slot(state)));
    });
  }

  // The values that are found in a state's tile once its new cells are there, each with its first cell: the state, and
  // the box that an update has put in it.
  std::map<ValueId, Dims> parts_of(size_t state) const {
    const ValueId next = without_reshape(loop_.body.yields[state]);
    std::map<ValueId, Dims> parts = {{next, {}}};
    const Op* update = graph_.defined_by<DynamicUpdate>(next);
    if (!update || graph_.type(next).shape != grid_) return parts;
    Dims corner;
    for (size_t d = 0; d < grid_.size(); ++d) {
      const std::optional<int64_t> start = graph_.splat(update->operands[2 + d]);
      if (!start) return parts;
      corner.push_back(std::clamp<int64_t>(*start, 0, grid_[d] - graph_.type(update->operands[1]).shape[d]));
    }
    parts.emplace(update->operands[1], corner);
    return parts;
  }

  void bind_tile(ValueId value, size_t state, const Dims& corner = {}) {
    elements_.bind(value, [this, value, state, corner](const std::string& i) {
      if (cell_.empty()) throw Unsuitable{};
      const Coordinates place = elements_.coordinates(i, corner.empty() ? grid_ : graph_.type(value).shape);
      Pair shift{};
      for (size_t d = 0; d < grid_.size(); ++d) {
        shift.at(d) = place[d].offset + (corner.empty() ? 0 : corner[d]);
        if (place[d].base != cell_[d].base || std::abs(shift.at(d)) > kMostShift) throw Unsuitable{};
        farthest_.at(d) = std::max(farthest_.at(d), std::abs(shift.at(d)));
      }
      return source_.let(elements_.type_name(value), slot(state, shift));
    });
  }

  // A state's new cells wait in registers until nothing needs the old ones, and later states then read them from the tile.
  void update_arrays() {
    std::vector<size_t> states = arrays_of(loop_);
    std::ranges::stable_sort(states, {}, [&](size_t i) { return without_reshape(loop_.body.yields[i]); });
    std::vector<size_t> waiting;
    for (auto state = states.begin(); state != states.end(); ++state) {
      const ValueId next = loop_.body.yields[*state];
      source_.line(fmt::format("{} next{}[{}];", elements_.type_name(next), *state, tiling_.strip));
      for_each_cell([&](const std::string& k, const std::string& i) {
        source_.line(fmt::format("next{}[{}] = {};", *state, k, elements_.at(next, i)));
      });
      waiting.push_back(*state);
      const auto needs_old = [&](size_t later) { return needs_any(loop_.body.yields[later], waiting); };
      if (std::none_of(state + 1, states.end(), needs_old)) publish(std::exchange(waiting, {}));
    }
  }

  void publish(const std::vector<size_t>& states) {
    source_.line("__syncthreads();");
    for (const size_t state : states) {
      for_each_cell([&](const std::string& k, const std::string& /*i*/) {
        source_.line(fmt::format("{} = next{}[{}];", slot(state), state, k));
      });
      for (const auto& [part, corner] : parts_of(state)) {
        bind_tile(part, state, corner);
        published_.insert(part);
      }
    }
    source_.line("__syncthreads();");
    for (size_t d = 0; d < reach_.size(); ++d) reach_.at(d) += std::exchange(farthest_.at(d), 0);
  }

  // Whether expanding `value` would read the old cells of one of these states, once their new ones are published.
  bool needs_any(ValueId value, const std::vector<size_t>& states) const {
    std::set<ValueId> seen = published_;
    for (const size_t i : states) {
      for (const auto& [part, corner] : parts_of(i)) seen.insert(part);
    }
    for (Values pending = {value}; !pending.empty();) {
      const ValueId next = pending.back();
      pending.pop_back();
      if (std::ranges::any_of(states, [&](size_t i) { return next == loop_.body.parameters[i]; })) return true;
      const Op* op = seen.insert(next).second ? graph_.definition(next) : nullptr;
      if (op) pending.insert(pending.end(), op->operands.begin(), op->operands.end());
    }
    return false;
  }

  ValueId without_reshape(ValueId value) const {
    const Op* reshape = graph_.defined_by<Reshape>(value);
    return reshape ? reshape->operands[0] : value;
  }

  const Dims grid_;
  const Tiling tiling_;
  Coordinates cell_;  // the one that is being written, if any
  std::string row_;   // its position in the strip
  std::set<ValueId> published_;
  Pair farthest_{};  // since the last states were published
  Pair reach_{};
};

// The shape that the body slices a state's elements in.
std::optional<Dims> find_grid(const Graph& graph, const Op& loop) {
  int64_t cells = 0;
  for (const Type& state : graph.types(loop.operands)) cells = std::max(cells, state.count());
  for (const Op& slice : find_ops<Slice>(graph, loop.body)) {
    const Type& whole = graph.type(slice.operands[0]);
    if (whole.count() == cells && cells >= kFewestCells && whole.rank() <= 2) return whole.shape;
  }
  return std::nullopt;
}

}  // namespace

// The first draft shows how far an iteration reaches.
std::optional<LoopKernel> write_tile_kernel(const Graph& graph, const Op& loop) {
  const std::optional<Dims> grid = find_grid(graph, loop);
  if (!grid) return std::nullopt;
  return attempt([&] {
    const int64_t kSharedBytes = knob("T_SHARED", 48) << 10;
    const int64_t kMostStrip = knob("T_STRIP", 32);
    const bool is_line = grid->size() == 1;
    Tiling tiling{is_line ? Pair{1024, 1} : Pair{knob("T_W", 64), knob("T_H", 4)}, is_line ? 1 : kMostStrip};
    int64_t bytes = 0;
    for (const Type& state : graph.types(loop.operands)) bytes += state.count() > 1 ? std::max(width(state.element) / 8, 1) : 0;
    const int64_t cells = (kSharedBytes - 16 * std::ssize(loop.operands)) / bytes - 2 * tiling.margin();
    tiling.strip = std::min(tiling.strip, cells / (tiling.threads[0] * tiling.threads[1]));
    if (tiling.strip < 1) throw Unsuitable{};

    TileWriter draft(graph, loop, *grid, tiling);
    draft.write();
    const Pair reach = draft.reach();
    const int64_t halo = std::min(tiling.size(0), is_line ? tiling.size(0) : tiling.size(1)) / knob("T_HALO", 8);
    tiling.iterations = halo / std::max<int64_t>({reach[0], reach[1], 1});
    if (tiling.iterations < 2) throw Unsuitable{};
    tiling.halo = {tiling.iterations * reach[0], tiling.iterations * reach[1]};
    return TileWriter(graph, loop, *grid, tiling).write();
  });
}

}  // namespace offload::gpu
