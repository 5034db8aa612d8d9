# The examples. Then a host is killed, while the others wait for it within an executable.

include("support.jl")

const HOSTS = Offload.join_hosts()
@test HOSTS.count == 4
@test trains_as_one(20)

function energy_on_one_host(rate, steps)
    u = zeros(Heat.ROWS, Heat.COLUMNS + 2)
    u[:, 2:end-1] = Heat.plate()
    for _ in 1:steps
        v = copy(u)
        for j in 2:Heat.COLUMNS+1, i in 2:Heat.ROWS-1
            u[i, j] += rate * (v[i-1, j] + v[i+1, j] + v[i, j-1] + v[i, j+1] - 4v[i, j])
        end
    end
    return sum(abs2, u)
end

# So many steps do not fit on one tape, and the gradient runs some of them again.
const STEPS = 200
own = Heat.strip_of(Heat.plate(), HOSTS)
program = Offload.compile(Heat.energy_and_slope, own, 0.2, STEPS)
energy, slope = program(own, 0.2, STEPS)
@test energy ≈ energy_on_one_host(0.2, STEPS)
@test slope ≈ (energy_on_one_host(0.2 + 1e-6, STEPS) - energy_on_one_host(0.2 - 1e-6, STEPS)) / 2e-6 rtol = 1e-6

finish()
HOSTS.rank == 0 && (println(time()); flush(stdout))
allgather(0)
HOSTS.rank == 2 && ccall(:raise, Cint, (Cint,), Base.SIGKILL)
program(own, 0.2, STEPS)
println("survived")
