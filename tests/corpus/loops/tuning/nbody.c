// Steps of a gravitational simulation over all pairs of bodies.
#include "kernel.h"

struct body {
  double position[3], velocity[3], mass;
};

HOT void hot_nbody(struct body *bodies, long n, double dt) {
  FOR(i, n) {
    struct body self = bodies[i];
    FOR(j, i) {
      double d[3], square = 0.01;
      UNROLLED(k, 3) d[k] = self.position[k] - bodies[j].position[k];
      UNROLLED(k, 3) square += d[k] * d[k];
      double scale = dt / (square * __builtin_elementwise_sqrt(square));
      UNROLLED(k, 3) self.velocity[k] -= d[k] * bodies[j].mass * scale;
      UNROLLED(k, 3) bodies[j].velocity[k] += d[k] * self.mass * scale;
    }
    bodies[i] = self;
  }
  FOR(i, n) { UNROLLED(k, 3) bodies[i].position[k] += dt * bodies[i].velocity[k]; }
}

KERNEL(nbody) {
  static struct body bodies[16];
  FOR(i, 16) {
    FILL(bodies[i].position, random_real());
    bodies[i].mass = 2 + random_real();
  }
  FOR(step, 12) hot_nbody(bodies, 16, 0.001);
  return CHECKSUM(bodies);
}
