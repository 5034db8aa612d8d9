# The state of one call of an offloaded function.

"What has happened to one part so far."
mutable struct Visit
    const plan::Plan
    const part::Part
    const order::Int  # how many others came first
    executions::Int
    host_runs::Int
    misses::Int  # how often none of its executables would do
    executable::Union{Executable,Nothing}
    excuse::Union{Excuse,Nothing}
end

"Counts the iterations of a host loop, or the calls of a method."
mutable struct Meter
    iterations::Int
    work::Float64  # the run's, at the last reading
    is_idle::Bool
end

mutable struct Run
    const options::Options
    const home::Module  # the package or script of the offloaded function
    const visits::IdDict{Part,Visit}
    const meters::Dict{Tuple{Plan,Int},Meter}
    work::Float64  # done on the device
    executions::Int
    catches::Int  # how many `catch` blocks the driver is in
end

Run(options::Options, home::Module) = Run(options, home, IdDict(), Dict(), 0.0, 0, 0)

function visit!(run::Run, plan::Plan, part::Part)::Visit
    return get!(() -> Visit(plan, part, length(run.visits), 0, 0, 0, nothing, nothing), run.visits, part)
end

"A loop or a method is judged each time that it has been through this many iterations or calls."
const ITERATIONS_PER_READING = 256

"With less work for the device than this in an iteration, crossing between regions costs more than the device saves."
const LEAST_WORK_PER_ITERATION = 2^15

"Count an iteration of the loop at `header`, or a call if that is 0. Returns whether Julia should now run it whole."
function is_idle!(run::Run, plan::Plan, header::Int)::Bool
    meter = get!(() -> Meter(0, run.work, false), run.meters, (plan, header))
    if !meter.is_idle && (meter.iterations += 1) > ITERATIONS_PER_READING
        meter.is_idle = run.work - meter.work < ITERATIONS_PER_READING * LEAST_WORK_PER_ITERATION
        meter.iterations, meter.work = 1, run.work
    end
    return meter.is_idle
end
