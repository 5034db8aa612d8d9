# Pendulums that each take steps until they fall, with an inner loop, and a root that throws for some inputs.
const EXACT = true

function fall(speed, damping)
    angle, steps = 0.0f0, 0
    while angle < 1.5f0 && steps < 200
        for _ in 1:10
            speed += 0.01f0 * (angle - angle^3 / 6 - sqrt(damping) * speed)
            angle += 0.01f0 * speed
        end
        steps += 1
    end
    return angle, steps
end

f(speeds, dampings) = fall.(speeds, dampings)

inputs(rng) = (rand(rng, Float32, 300), rand(rng, Float32, 300) .- 0.001f0)
