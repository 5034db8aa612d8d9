#include "core/eval/values/heap.h"

#include <utility>

namespace offload::eval {

Heap::Checkpoint::Checkpoint(Heap& heap) : heap_(heap), log_size_(heap.log_.size()), time_(heap.now()) {
  ++heap_.checkpoints_;
  ++heap_.epoch_;
}

Heap::Checkpoint::~Checkpoint() {
  if (--heap_.checkpoints_ == 0) heap_.log_.clear();
}

void Heap::Checkpoint::restore() {
  for (auto& log = heap_.log_; log.size() > log_size_; log.pop_back()) {
    heap_.cells_[index(log.back().first)].cell = std::move(log.back().second);
  }
  ++heap_.epoch_;
}

bool Heap::Checkpoint::precedes(CellId id) const { return index(heap_.resolve(id)) < time_ || heap_[id].input; }

std::map<CellId, Cell> Heap::Checkpoint::edited() const {
  std::map<CellId, Cell> cells;
  for (size_t i = log_size_; i < heap_.log_.size(); ++i) {
    const auto& [id, cell] = heap_.log_[i];
    // A later cell may have become an earlier one since, as a twin does, but it had no earlier contents.
    if (precedes(id) && (index(id) < time_ || cell.input)) cells.try_emplace(id, cell);
  }
  return cells;
}

CellId Heap::add(Cell cell) {
  const uint64_t saved_in = cell.input ? 0 : epoch_;
  cells_.push_back({std::move(cell), saved_in});
  return static_cast<CellId>(cells_.size() - 1);
}

CellId Heap::resolve(CellId id) const {
  while (const auto& next = cells_[index(id)].cell.fused_into) id = *next;
  return id;
}

Cell& Heap::edit(CellId id) {
  id = resolve(id);
  oldest_edited_ = std::min(oldest_edited_, static_cast<uint32_t>(id));
  Entry& entry = cells_[index(id)];
  if (checkpoints_ > 0 && std::exchange(entry.saved_in, epoch_) != epoch_) log_.emplace_back(id, entry.cell);
  return entry.cell;
}

}  // namespace offload::eval
