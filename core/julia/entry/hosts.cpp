// The C functions that join hosts, and move Julia's own arrays among them.
#include "core/backend/platform.h"
#include "core/hosts/group.h"
#include "core/hosts/mpi.h"
#include "core/julia/exports.h"
#include "core/julia/host.h"
#include "core/runtime/types/error.h"

namespace offload::julia {

// Returns this host's rank, and how many there are.
OFFLOAD_EXPORT Object offload_julia_join_hosts(Object vector, const char* fetched_mpi) {
  return guarded(vector, [&](Roots& roots) {
    {
      const CollectorFree scope;
      if (!hosts::Group::joined() && hosts::launched_count() > 1 && backend::Platform::has_started_accelerator()) {
        throw runtime::Error(
            "a GPU or TPU was started before the hosts had joined, and so cannot reach those of the others. Call "
            "Offload.join_hosts() first.");
      }
      hosts::Group::join(fetched_mpi);
    }
    const hosts::Group& group = *hosts::Group::joined();
    return roots.list(Objects{roots.integer(group.rank()), roots.integer(group.count())});
  });
}

OFFLOAD_EXPORT Object offload_julia_leave_hosts(Object vector) {
  return guarded(vector, [&](Roots& /*roots*/) {
    const CollectorFree scope;
    hosts::Group::joined()->leave();
    return nothing();
  });
}

// Fills the Array `destination` from the hosts' Arrays `source`, whose elements are real numbers.
OFFLOAD_EXPORT Object offload_julia_move_among_hosts(Object vector, Object destination, Object source,
                                                     Movement movement, int64_t to, int64_t from) {
  return guarded(vector, [&](Roots& roots) {
    const std::span<const int64_t> size = size_of(source);
    const ir::Type type{Host(roots, nullptr).info(handle(jl_tparam0(type_of(source)))).element,
                        {size.begin(), size.end()}};
    const hosts::Transfer transfer{movement, type, elements_of(source).data, elements_of(destination).data, to, from};
    const CollectorFree scope;
    hosts::Turn(*hosts::Group::joined()).make(transfer);
    return nothing();
  });
}

}  // namespace offload::julia
