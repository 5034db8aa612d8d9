# Whether a section, or all of a split call, is faster than Julia's code for it.
# On the CPU, the two take turns at its runs until that is known.

"Tests turn this off, so that no time decides what is offloaded."
const HAS_RACES = Ref(true)

"The shortest time of some runs."
struct Laps
    best::Float64
    count::Int
end

Laps() = Laps(Inf, 0)

with_lap(laps::Laps, seconds::Float64)::Laps = Laps(min(laps.best, seconds), laps.count + 1)

"The runs of a section for one kind of input."
struct Race
    device::Laps
    host::Laps
    saving::Float64  # that the last on the device is likely to have made
    is_open::Bool  # whether Julia can be given laps
end

Race() = Race(Laps(), Laps(), 0.0, false)

function on_device(race::Race, executable::Executable, seconds::Float64)::Race
    device = with_lap(race.device, seconds)
    is_open = has_rival(executable)
    guess = max(SECONDS_PER_OPERATION * executable.work, is_open ? 0.0 : device.best)
    saving = race.host.count > 0 ? race.host.best - device.best : guess
    return Race(device, race.host, saving, is_open)
end

"The result of `f()`, and the seconds that it takes apart from compiling and collecting."
function take_lap(f::Function)::Tuple{Any,Float64}
    (; value, time, gctime, compile_time) = @timed f()
    return value, time - gctime - compile_time
end

function on_host(race::Race, seconds::Float64)::Race
    return Race(race.device, with_lap(race.host, seconds), race.saving, race.is_open)
end

"How long Julia is thought to take for an operation on an array's element, until it has been timed."
const SECONDS_PER_OPERATION = 1e-9

"Each side has at most so many laps, and fewer if one is `CLEAR_LEAD` times as fast."
const MOST_LAPS = 3
const CLEAR_LEAD = 1.5

"Julia may be far slower, so it gets a lap of a section that is longer than this only after `LAPS_BEFORE_LONG_RACE`."
const LONG_LAP = 0.02
const LAPS_BEFORE_LONG_RACE = 16

"Julia gets no lap of a section that asked more questions than this, as Zygote's do: compiling it could take minutes."
const MOST_QUESTIONS = 4000

function has_rival(executable::Executable)::Bool
    return executable.is_on_cpu && length(executable.assumptions.questions) <= MOST_QUESTIONS
end

function is_lost(race::Race)::Bool
    (; device, host) = race
    is_clear = device.count > 1 && CLEAR_LEAD * host.best < device.best
    return is_clear || (min(device.count, host.count) >= MOST_LAPS && host.best < device.best)
end

function is_hosts_turn(race::Race)::Bool
    (; device, host) = race
    race.is_open && host.count < min(device.count, MOST_LAPS) || return false
    host.count > 0 && return host.best < CLEAR_LEAD * device.best
    return device.best <= LONG_LAP || device.count >= LAPS_BEFORE_LONG_RACE
end
