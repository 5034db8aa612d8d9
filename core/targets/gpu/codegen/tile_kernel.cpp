// Each block takes a tile of every array state, and iterates on it. The tiles overlap by a halo: each iteration spoils
// as many cells at a tile's edge as it reaches for neighbours, and only the rest are stored. The loop suits if the code
// for a cell asks for states only at fixed offsets from that cell.
//
// A thread keeps a strip of cells in registers. Other threads read them from a copy in shared memory.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/targets/gpu/codegen/loop_writer.h"

namespace offload::gpu {
namespace {

using namespace ir;

// A smaller grid is left to one block.
constexpr int64_t kFewestCells = 1 << 12;
// The farthest neighbour, along any dimension.
constexpr int64_t kMostShift = 4;
// For the strips of one thread.
constexpr int64_t kRegisterBytes = 192;
// A halo may take this part of a tile's shorter side, at each end.
constexpr int64_t kHalosPerSide = 8;

using Pair = std::array<int64_t, 2>;

// A grid of one dimension has a second of size 1. The strips lie along the second.
struct Tiling {
  Pair threads{};
  int64_t strip = 1;
  Pair halo{};
  int64_t iterations = 1;
  std::set<size_t> shared = {};  // the states whose neighbours are read

  int64_t size(size_t d) const { return threads.at(d) * (d == 1 ? strip : 1); }
  int64_t kept(size_t d) const { return size(d) - 2 * halo.at(d); }
  // Before and after a tile in memory, for the neighbours of cells at its edge.
  int64_t margin() const { return kMostShift * (threads[1] == 1 ? 1 : size(0) + 1); }
};

int64_t bytes_of(const Type& type) { return std::max(width(type.element) / 8, 1); }

class TileWriter : public LoopWriter {
 public:
  TileWriter(const Graph& graph, const Op& loop, Dims grid, Tiling tiling)
      : LoopWriter(graph, loop), grid_(std::move(grid)), tiling_(std::move(tiling)) {}

  // How many cells one iteration spoils.
  Pair reach() const { return reach_; }
  const std::set<size_t>& states_with_neighbours() const { return with_neighbours_; }

  // Tiles away from the grid's edges get a version of their own, with no tests for those.
  Outlined write() {
    for (const ValueId operand : loop_.operands) add_operand(operand);
    const Pair tiles = {tiles_along(0), tiles_along(1)};
    locate(tiles[0]);
    std::string is_interior = "true";
    for (size_t d = 0; d < grid_.size(); ++d) {
      is_interior += fmt::format(" && corner{0} >= {1} && corner{0} <= {2}", d, kMostShift,
                                 extent(d) - kMostShift - tiling_.size(d));
    }
    source_.block(fmt::format("if ({})", is_interior), [&] { write_version(/*is_interior=*/true); });
    source_.block("else", [&] { write_version(/*is_interior=*/false); });
    made_.iterations = tiling_.iterations;
    return finish(tiles[0] * tiles[1], tiling_.threads[0] * tiling_.threads[1]);
  }

 private:
  int64_t extent(size_t d) const { return d < grid_.size() ? grid_[d] : 1; }
  int64_t tiles_along(size_t d) const { return (extent(d) + tiling_.kept(d) - 1) / tiling_.kept(d); }

  // The first cell of the thread's strip is (x, y) in the tile.
  void locate(int64_t tiles_across) {
    source_.line(
        fmt::format("const index x = threadIdx.x % {0}, y = threadIdx.x / {0} * {1};", tiling_.size(0), tiling_.strip));
    source_.line(fmt::format("const index corner0 = index(blockIdx.x % {}) * {} - {};", tiles_across, tiling_.kept(0),
                             tiling_.halo[0]));
    source_.line(fmt::format("const index corner1 = index(blockIdx.x / {}) * {} - {};", tiles_across, tiling_.kept(1),
                             tiling_.halo[1]));
    for (const size_t i : tiling_.shared) {
      const std::string_view type = elements_.type_name(loop_.operands[i]);
      source_.line(
          fmt::format("__shared__ {} room{}[{}];", type, i, tiling_.size(0) * tiling_.size(1) + 2 * tiling_.margin()));
      source_.line(
          fmt::format("{0}* const tile{1} = room{1} + {2} + x + y * {3};", type, i, tiling_.margin(), tiling_.size(0)));
    }
  }

  void write_version(bool is_interior) {
    is_interior_ = is_interior;
    reach_ = {};
    Variables scalars;
    for (const size_t i : scalars_of(loop_))
      scalars[i] = source_.variable(elements_.type_name(loop_.operands[i]), "*" + input(i));
    bind_scalars(loop_.body.parameters, scalars);
    for (const size_t i : arrays_of(loop_)) load(i);
    share(arrays_of(loop_));
    source_.line("#pragma unroll 2");  // States that trade places then stay in their registers.
    source_.block(fmt::format("for (int done = 0; done < {} && {}; ++done)", tiling_.iterations, scalars.at(0)), [&] {
      const Variables next = compute_next(loop_, scalars);
      update_arrays();
      assign(scalars, next);
    });
    for (const size_t i : arrays_of(loop_)) unload(i);
    store_scalars(scalars);
    for (const ValueId value : std::exchange(replaced_, {})) elements_.unbind(value);
  }

  // `body` gets the cell's position in the strip, and its index in the grid.
  void for_each_cell(const std::function<void(const std::string&, const std::string&)>& body) {
    source_.repeat(tiling_.strip, [&](const std::string& k) {
      row_ = k;
      cell_ = {{source_.let("index", "corner0 + x")}, {source_.let("index", "corner1 + y + " + k)}};
      cell_.resize(grid_.size());
      for (size_t d = 0; is_interior_ && d < grid_.size(); ++d)
        elements_.assume(cell_[d].base, {kMostShift, grid_[d] - 1 - kMostShift});
      body(k, elements_.index_of(cell_, grid_));
    });
    cell_.clear();
  }

  void load(size_t state) {
    const ValueId first = loop_.operands[state];
    if (count(first) != product(grid_)) throw Unsuitable{};
    source_.line(fmt::format("{0} strip{1}[{2}], next{1}[{2}];", elements_.type_name(first), state, tiling_.strip));
    for_each_cell([&](const std::string& k, const std::string& i) {
      source_.line(fmt::format("strip{}[{}] = {};", state, k, elements_.load(first, input(state), i)));
    });
    bind_cells(loop_.body.parameters[state], state);
  }

  void unload(size_t state) {
    for_each_cell([&](const std::string& k, const std::string& i) {
      std::string is_kept = fmt::format("op_ult<index>(x - {}, {}) && op_ult<index>(y + {} - {}, {})", tiling_.halo[0],
                                        tiling_.kept(0), k, tiling_.halo[1], tiling_.kept(1));
      for (size_t d = 0; !is_interior_ && d < grid_.size(); ++d)
        is_kept += fmt::format(" && {} < {}", cell_[d].base, grid_[d]);
      source_.line(fmt::format("if ({}) {}[{}] = strip{}[{}];", is_kept, output(state), i, state, k));
    });
  }

  void share(std::vector<size_t> states) {
    std::erase_if(states, [&](size_t state) { return !tiling_.shared.contains(state); });
    if (states.empty()) return;
    source_.line("__syncthreads();");
    for (const size_t state : states) {
      source_.repeat(tiling_.strip, [&](const std::string& k) {
        source_.line(fmt::format("tile{0}[{1} * {2}] = strip{0}[{1}];", state, k, tiling_.size(0)));
      });
    }
    source_.line("__syncthreads();");
  }

  // The value's first element is the state's cell at `corner`. Without one, it is the whole state in any shape.
  void bind_cells(ValueId value, size_t state, const Dims& corner = {}) {
    elements_.bind(value, [this, value, state, corner](const std::string& i) {
      if (cell_.empty()) throw Unsuitable{};
      const Coordinates place = elements_.coordinates(i, corner.empty() ? grid_ : graph_.type(value).shape);
      Pair shift{};
      for (size_t d = 0; d < grid_.size(); ++d) {
        shift.at(d) = place[d].offset + (corner.empty() ? 0 : corner[d]);
        if (place[d].base != cell_[d].base || std::abs(shift.at(d)) > kMostShift) throw Unsuitable{};
        farthest_.at(d) = std::max(farthest_.at(d), std::abs(shift.at(d)));
      }
      return source_.let(elements_.type_name(value), neighbour(state, shift));
    });
  }

  // Once the strip's loop is unrolled, no test is left.
  std::string neighbour(size_t state, Pair shift) {
    const std::string row = fmt::format("({} + {})", row_, shift[1]);
    std::string own = fmt::format("strip{}[{}]", state, row);
    if (shift == Pair{}) return own;
    with_neighbours_.insert(state);
    const std::string shared = fmt::format("tile{}[{} * {} + {}]", state, row, tiling_.size(0), shift[0]);
    return shift[0] != 0 ? shared : fmt::format("op_ult<index>({}, {}) ? {} : {}", row, tiling_.strip, own, shared);
  }

  // A state's new cells wait until nothing needs the old ones. Later states then read them, instead of computing them
  // again.
  void update_arrays() {
    std::vector<size_t> states = arrays_of(loop_);
    std::ranges::stable_sort(states, {}, [&](size_t i) { return unshaped(graph_, loop_.body.yields[i]); });
    std::vector<size_t> waiting;
    for (auto state = states.begin(); state != states.end(); ++state) {
      for_each_cell([&](const std::string& k, const std::string& i) {
        source_.line(fmt::format("next{}[{}] = {};", *state, k, elements_.at(loop_.body.yields[*state], i)));
      });
      waiting.push_back(*state);
      const auto needs_old = [&](size_t later) { return needs_any(loop_.body.yields[later], waiting); };
      if (std::none_of(state + 1, states.end(), needs_old)) replace(std::exchange(waiting, {}));
    }
  }

  void replace(const std::vector<size_t>& states) {
    for (const size_t state : states) {
      source_.repeat(tiling_.strip, [&](const std::string& k) {
        source_.line(fmt::format("strip{0}[{1}] = next{0}[{1}];", state, k));
      });
      for (const auto& [part, corner] : parts_of(state)) {
        bind_cells(part, state, corner);
        replaced_.insert(part);
      }
    }
    share(states);
    for (size_t d = 0; d < reach_.size(); ++d) reach_.at(d) += std::exchange(farthest_.at(d), 0);
  }

  // The values that are among a state's new cells, each with its corner: the state, and
  // the box that an update has put in it.
  std::map<ValueId, Dims> parts_of(size_t state) const {
    const ValueId next = unshaped(graph_, loop_.body.yields[state]);
    if (!graph_.definition(next)) return {};
    std::map<ValueId, Dims> parts = {{next, {}}};
    const Op* update = graph_.defined_by<DynamicUpdate>(next);
    if (!update || graph_.type(next).shape != grid_) return parts;
    Dims corner;
    for (size_t d = 0; d < grid_.size(); ++d) {
      const std::optional<int64_t> start = graph_.splat(update->operands[2 + d]);
      if (!start) return parts;
      corner.push_back(std::clamp<int64_t>(*start, 0, grid_[d] - graph_.type(update->operands[1]).shape[d]));
    }
    if (graph_.definition(update->operands[1])) parts.emplace(update->operands[1], corner);
    return parts;
  }

  // Whether expanding `value` would read the old cells of one of these states, even with their new ones in place.
  bool needs_any(ValueId value, const std::vector<size_t>& states) const {
    std::set<ValueId> seen = replaced_;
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

  const Dims grid_;
  const Tiling tiling_;
  bool is_interior_ = false;
  Coordinates cell_;            // the one that is being written, if any
  std::string row_;             // its position in the strip
  std::set<ValueId> replaced_;  // the values that are read from new cells
  std::set<size_t> with_neighbours_;
  Pair farthest_{};  // since states were last replaced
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

// The longest that fits in registers and in shared memory.
int64_t strip_for(const Types& states, const Tiling& tiling) {
  int64_t all = 0;
  int64_t shared = 0;
  for (size_t i = 0; i < states.size(); ++i) {
    all += states[i].count() > 1 ? std::max<int64_t>(bytes_of(states[i]), 4) : 0;
    shared += tiling.shared.contains(i) ? bytes_of(states[i]) : 0;
  }
  const int64_t cells = kSharedBytes / std::max<int64_t>(shared, 1) - 2 * tiling.margin();
  return std::min({tiling.strip, kRegisterBytes / all, cells / (tiling.threads[0] * tiling.threads[1])});
}

}  // namespace

// The first draft shows how far an iteration reaches, and in which states.
std::optional<Outlined> write_tile_kernel(const Graph& graph, const Op& loop) {
  const std::optional<Dims> grid = find_grid(graph, loop);
  if (!grid) return std::nullopt;
  return attempt([&] {
    const bool is_line = grid->size() == 1;
    Tiling tiling = is_line ? Tiling{{1024, 1}, 1} : Tiling{{64, 4}, 32};
    TileWriter draft(graph, loop, *grid, tiling);
    draft.write();
    tiling.shared = draft.states_with_neighbours();
    tiling.strip = strip_for(graph.types(loop.operands), tiling);

    const Pair reach = draft.reach();
    const int64_t halo = std::min(tiling.size(0), tiling.size(is_line ? 0 : 1)) / kHalosPerSide;
    tiling.iterations = halo / std::max<int64_t>({reach[0], reach[1], 1});
    if (tiling.strip < 1 || tiling.iterations < 2) throw Unsuitable{};
    tiling.halo = {tiling.iterations * reach[0], tiling.iterations * reach[1]};
    return TileWriter(graph, loop, *grid, tiling).write();
  });
}

}  // namespace offload::gpu
