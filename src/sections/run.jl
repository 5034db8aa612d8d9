# The state of one call of an offloaded function.

"What has happened to one part so far."
mutable struct Visit
    const plan::Plan
    const part::Part
    const order::Int  # how many others came first
    executions::Int
    host_runs::Int
    misses::Int  # how often none of its executables would do
    neglected::Float64  # the array work that Julia has done in one run of it, as far as a translation has seen that
    executable::Union{Executable,Nothing}
    excuse::Union{Excuse,Nothing}
end

"Counts the iterations of a host loop, or the calls of a method."
mutable struct Meter
    iterations::Int
    saving::Float64  # the run's, at the last reading
    is_idle::Bool
end

mutable struct Run
    const options::Options
    const account::Account
    const may_race::Bool
    const home::Module  # the package or script of the offloaded function
    const visits::IdDict{Part,Visit}
    const meters::Dict{Tuple{Plan,Int},Meter}
    work::Float64  # done on the device
    saving::Float64  # the seconds by which it is likely to be ahead of native Julia
    credited::Float64  # the time up to which its account has earned
    const start::Float64
    is_typical::Bool  # whether it has had no translation and no lap in Julia
    has_rival::Bool  # whether all of its sections could have such laps
    executions::Int
    catches::Int  # how many `catch` blocks the driver is in
end

"What the driver takes to start, and for each region."
const SECONDS_PER_RUN, SECONDS_PER_REGION = 20e-6, 8e-6

function Run(options::Options, account::Account, may_race::Bool, home::Module)
    return Run(options, account, may_race, home, IdDict(), Dict(), 0.0, -SECONDS_PER_RUN, now(), now(), true, true, 0, 0)
end

"Credit the account with the time that has passed."
function earn!(run::Run)::Nothing
    before, run.credited = run.credited, now()
    return earn!(run.account, run.credited - before)
end

function visit!(run::Run, plan::Plan, part::Part)::Visit
    return get!(() -> Visit(plan, part, length(run.visits), 0, 0, 0, 0.0, nothing, nothing), run.visits, part)
end

"A loop or a method is judged each time that it has been through this many iterations or calls."
const ITERATIONS_PER_READING = 256

"Count an iteration of the loop at `header`, or a call if that is 0. Returns whether Julia should now run it whole."
function is_idle!(run::Run, plan::Plan, header::Int)::Bool
    meter = get!(() -> Meter(0, run.saving, false), run.meters, (plan, header))
    if !meter.is_idle && (meter.iterations += 1) > ITERATIONS_PER_READING
        meter.is_idle = run.saving <= meter.saving
        meter.iterations, meter.saving = 1, run.saving
    end
    return meter.is_idle
end
