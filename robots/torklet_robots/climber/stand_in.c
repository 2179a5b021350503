// The climber's physics for sixteen robots at once. stand_in.py compiles and calls it.
//
// The state is the centre of mass and each link's angle from the vertical. The feet meet the wall
// and the ground through MuJoCo's soft constraints, and the spines follow world.py. Joint stops and
// the motors' housings are left out: the scores keep a jump away from them.

enum { LINKS = 4, JOINTS = 3, FEET = 2, FRONT = 0, REAR = 1, PD_RUNS_A_FRAME = 2, SWEEPS = 2 };

// One number for each robot. The robots take different branches, so conditions are masks.
typedef float real __attribute__((vector_size(64), aligned(4)));
typedef int mask __attribute__((vector_size(64), aligned(4)));
typedef unsigned bits __attribute__((vector_size(64)));
typedef struct { real x, z; } vec;

// These four mirror the types in stand_in.py.
typedef struct {
    float step_s, steps_a_pd_run, gravity, stiffness, damping, tear_s, ground_m, friction;
    float jitter_s, foot_radius_m, peak_torque, kp[JOINTS], kd[JOINTS], length_m[LINKS], softness[FEET];
    float adhesion[3], unhooking[3];  // each margin's constant, and its slopes in x and z
} Setting;
typedef struct {
    real mass, along[LINKS], normal[LINKS];  // each link's part in the centre of mass
    real coupling_cos[LINKS][LINKS], coupling_sin[LINKS][LINKS];
    real strength[JOINTS], age_s[JOINTS], reach_m, seed;
    real rear_x, rear_z, angle[LINKS], sin[LINKS], cos[LINKS];  // at the start
} Robots;
typedef struct { float position[JOINTS], velocity[JOINTS], feedforward[JOINTS]; } Frame;
typedef struct { real x[LINKS + 1], z[LINKS + 1], angle[JOINTS], hooked[FEET], margin[FEET]; } Row;

typedef struct { vec anchor, force; real tearing_s, margin; mask is_hooked, is_torn; } Foot;
typedef struct {
    vec centre, velocity;
    real angle[LINKS], sin[LINKS], cos[LINKS], spin[LINKS];
    Foot feet[FEET];
} State;

// How a foot answers a force: where it is, and what its constraint wants.
typedef struct { vec at, speed, wanted, lever[LINKS], turn[LINKS]; real give; mask on_ground; } Grip;

#define EACH(i, count) _Pragma("GCC unroll 8") for (int i = 0; i < count; i++)
#define INLINE static inline __attribute__((always_inline))
static const real ZERO;

INLINE real pick(mask is, real yes, real no) { return (real)(is & (mask)yes | ~is & (mask)no); }
INLINE real only(mask is, real value) { return pick(is, value, ZERO); }
INLINE real larger(real a, real b) { return pick(a > b, a, b); }
INLINE real smaller(real a, real b) { return pick(a < b, a, b); }
INLINE vec pick_vec(mask is, vec a, vec b) { return (vec){pick(is, a.x, b.x), pick(is, a.z, b.z)}; }
INLINE vec plus(vec a, real scale, vec b) { return (vec){a.x + scale * b.x, a.z + scale * b.z}; }
INLINE real dot(vec a, vec b) { return a.x * b.x + a.z * b.z; }
INLINE real margin(const float line[3], vec f) { return line[0] + line[1] * f.x + line[2] * f.z; }

// What link i adds to the way from the centre of mass to a point `along_m` up that link.
INLINE vec arm(const Robots *r, const State *s, int i, float along_m) {
    real along = along_m - r->along[i], normal = -r->normal[i];
    return (vec){along * s->sin[i] + normal * s->cos[i], along * s->cos[i] - normal * s->sin[i]};
}

INLINE void invert(real m[LINKS][LINKS]) {
    EACH(k, LINKS) {
        real pivot = 1 / m[k][k];
        m[k][k] = ZERO + 1;
        EACH(j, LINKS) m[k][j] *= pivot;
        EACH(i, LINKS) if (i != k) {
            real share = m[i][k];
            m[i][k] = ZERO;
            EACH(j, LINKS) m[i][j] -= share * m[k][j];
        }
    }
}

// MuJoCo's default solimp: from 0.9 to 0.95 over the first millimetre.
INLINE real impedance(vec error) {
    real square = smaller(dot(error, error) * 1e6f, ZERO + 1), size;
    for (int robot = 0; robot < 16; robot++) size[robot] = __builtin_sqrtf(square[robot]);
    return 0.9f + 0.05f * pick(size < 0.5f, 2 * square, 1 - 2 * (1 - size) * (1 - size));
}

INLINE Grip grip(const Setting *c, const Robots *r, const State *s, int foot,
                 real inverse[LINKS][LINKS], const real free[LINKS]) {
    const Foot *f = &s->feet[foot];
    Grip g = {.at = s->centre, .speed = s->velocity};
    vec whirl = {0}, falling = {ZERO, ZERO - c->gravity};
    EACH(i, LINKS) {
        vec a = arm(r, s, i, foot == FRONT ? c->length_m[i] : 0);
        g.at = plus(g.at, ZERO + 1, a);
        g.lever[i] = (vec){a.z, -a.x};
        whirl = plus(whirl, -s->spin[i] * s->spin[i], a);
    }
    g.on_ground = ~f->is_hooked & (g.at.z < c->ground_m);
    g.lever[foot == FRONT ? LINKS - 1 : 0].x -= only(g.on_ground, ZERO + c->foot_radius_m);
    EACH(i, LINKS) {
        g.speed = plus(g.speed, s->spin[i], g.lever[i]);
        falling = plus(falling, free[i], g.lever[i]);
        EACH(j, LINKS) g.turn[i] = plus(g.turn[i], inverse[i][j], g.lever[j]);
    }
    falling = plus(falling, only(f->is_hooked, ZERO + 1), whirl);  // MuJoCo's contacts omit it
    vec sunk = {only(~g.on_ground, g.at.x), only(g.on_ground, g.at.z - c->ground_m)};
    vec error = pick_vec(f->is_hooked, plus(g.at, ZERO - 1, f->anchor), sunk);
    real firmness = impedance(error);
    g.give = c->softness[foot] * (1 - firmness) / firmness;
    g.wanted = plus((vec){-falling.x, -falling.z}, ZERO - c->damping, g.speed);
    g.wanted = plus(g.wanted, -c->stiffness * firmness, error);
    return g;
}

// The acceleration of foot `a` for a unit force on foot `b`, along x and along z.
INLINE void respond(const Grip *a, const Grip *b, real lightness, vec out[2]) {
    out[0] = (vec){lightness, ZERO}, out[1] = (vec){ZERO, lightness};
    EACH(i, LINKS) {
        out[0] = plus(out[0], b->turn[i].x, a->lever[i]);
        out[1] = plus(out[1], b->turn[i].z, a->lever[i]);
    }
}

// The force that comes nearest to `wanted`, of those that a pin, the wall or the ground can give.
INLINE vec bear(const Setting *c, const Foot *f, const Grip *g, const vec own[2], vec wanted) {
    real xx = own[0].x + g->give, xz = own[0].z, zz = own[1].z + g->give;
    real scale = 1 / (xx * zz - xz * xz);
    vec pinned = {scale * (zz * wanted.x - xz * wanted.z), scale * (xx * wanted.z - xz * wanted.x)};
    real lean = pick(pinned.x > 0, ZERO + c->friction, ZERO - c->friction);
    vec way = pick_vec(g->on_ground, (vec){lean, ZERO + 1}, (vec){ZERO + 1, ZERO});
    real push = dot(way, wanted) / (way.x * (xx * way.x + 2 * xz * way.z) + zz * way.z * way.z);
    vec sliding = plus((vec){0}, only((g->on_ground | (g->at.x < 0)) & (push > 0), push), way);
    mask sticks = g->on_ground & (pinned.x * lean <= c->friction * c->friction * pinned.z);
    return pick_vec(f->is_hooked | sticks, pinned, sliding);
}

INLINE void step_spines(const Setting *c, const Robots *r, Foot *f, const Grip *g) {
    mask was_hooked = f->is_hooked, in_pile = g->at.x < r->reach_m;
    real adhesion = margin(c->adhesion, f->force);
    f->margin = pick(was_hooked, smaller(f->margin, adhesion), f->margin);
    f->tearing_s = only(was_hooked & (adhesion < 0), f->tearing_s + c->step_s);
    mask tears = f->tearing_s > c->tear_s - c->step_s / 2;
    mask lifts = (f->force.z < 0) & (margin(c->unhooking, f->force) < 0);
    mask hooks = ~was_hooked & ~f->is_torn & in_pile & (g->speed.z < 0);
    f->is_torn = tears | f->is_torn & in_pile;
    f->is_hooked = hooks | was_hooked & ~tears & ~lifts;
    f->anchor = pick_vec(hooks, g->at, f->anchor);
}

INLINE void step(const Setting *c, const Robots *r, State *s, const real torque[LINKS]) {
    real inverse[LINKS][LINKS], load[LINKS], free[LINKS] = {0}, lightness = 1 / r->mass;
    EACH(i, LINKS) load[i] = torque[i], inverse[i][i] = r->coupling_cos[i][i];
    EACH(i, LINKS) EACH(j, LINKS) if (j < i) {
        real cos = s->cos[i] * s->cos[j] + s->sin[i] * s->sin[j];
        real sin = s->sin[i] * s->cos[j] - s->cos[i] * s->sin[j];
        real whirl = r->coupling_cos[i][j] * sin + r->coupling_sin[i][j] * cos;
        inverse[i][j] = inverse[j][i] = r->coupling_cos[i][j] * cos - r->coupling_sin[i][j] * sin;
        load[i] -= whirl * s->spin[j] * s->spin[j];
        load[j] += whirl * s->spin[i] * s->spin[i];
    }
    invert(inverse);
    EACH(i, LINKS) EACH(j, LINKS) free[i] += inverse[i][j] * load[j];

    Grip grips[FEET];
    vec response[FEET][FEET][2];
    EACH(a, FEET) grips[a] = grip(c, r, s, a, inverse, free);
    EACH(a, FEET) EACH(b, FEET) respond(&grips[a], &grips[b], lightness, response[a][b]);
    EACH(sweep, SWEEPS) EACH(a, FEET) {  // Gauss-Seidel, from the last step's forces
        vec other = s->feet[1 - a].force, *across = response[a][1 - a];
        vec wanted = plus(plus(grips[a].wanted, -other.x, across[0]), -other.z, across[1]);
        s->feet[a].force = bear(c, &s->feet[a], &grips[a], response[a][a], wanted);
    }

    s->velocity.z -= c->step_s * c->gravity;
    EACH(a, FEET) {
        s->velocity = plus(s->velocity, c->step_s * lightness, s->feet[a].force);
        EACH(i, LINKS) free[i] += dot(grips[a].turn[i], s->feet[a].force);
        step_spines(c, r, &s->feet[a], &grips[a]);
    }
    s->centre = plus(s->centre, ZERO + c->step_s, s->velocity);
    EACH(i, LINKS) {
        s->spin[i] += c->step_s * free[i];
        real by = c->step_s * s->spin[i], sin = s->sin[i], cos = s->cos[i];
        real by_cos = 1 - by * by * 0.5f, by_sin = by - by * by * by * (1 / 6.0f);
        s->angle[i] += by;
        s->sin[i] = sin * by_cos + cos * by_sin, s->cos[i] = cos * by_cos - sin * by_sin;
    }
}

// A moteus carries its goal forward at the commanded speed, for as long as the command is old.
INLINE real asked(const Setting *c, const State *s, const Frame *frame, int j, real age_s) {
    real goal = frame->position[j] + frame->velocity[j] * age_s;
    return frame->feedforward[j] + c->kp[j] * (goal - s->angle[j + 1] + s->angle[j]) +
           c->kd[j] * (frame->velocity[j] - s->spin[j + 1] + s->spin[j]);
}

// A command that comes just after a run of the PD leaves that run with the command before it.
INLINE void run_pd(const Setting *c, const Robots *r, const State *s, const Frame *before,
                   const Frame *frame, real later_s, real torque[LINKS]) {
    float frame_s = PD_RUNS_A_FRAME * c->steps_a_pd_run * c->step_s;
    EACH(j, JOINTS) {
        real age_s = r->age_s[j] + later_s;
        real wanted =
            pick(age_s < 0, asked(c, s, before, j, age_s + frame_s), asked(c, s, frame, j, age_s));
        real given = larger(smaller(wanted, ZERO + c->peak_torque), ZERO - c->peak_torque);
        torque[j] -= r->strength[j] * given, torque[j + 1] += r->strength[j] * given;
    }
}

INLINE void record(const Setting *c, const Robots *r, const State *s, Row *row) {
    vec point = s->centre;
    EACH(i, LINKS) point = plus(point, ZERO + 1, arm(r, s, i, 0));
    EACH(i, LINKS + 1) {
        row->x[i] = point.x, row->z[i] = point.z;
        if (i < LINKS) point = plus(point, ZERO + c->length_m[i], (vec){s->sin[i], s->cos[i]});
    }
    EACH(j, JOINTS) row->angle[j] = s->angle[j + 1] - s->angle[j];
    EACH(a, FEET) row->hooked[a] = only(s->feet[a].is_hooked, ZERO + 1);
    EACH(a, FEET) row->margin[a] = s->feet[a].margin;
}

// Writes a row for the start, and one after each frame.
void play(const Setting *c, const Robots *r, const Frame *frames, int count, Row *rows) {
    State s = {.centre = {r->rear_x, r->rear_z}};
    EACH(i, LINKS) s.angle[i] = r->angle[i], s.sin[i] = r->sin[i], s.cos[i] = r->cos[i];
    EACH(i, LINKS) s.centre = plus(s.centre, ZERO - 1, arm(r, &s, i, 0));
    record(c, r, &s, rows);
    EACH(a, FEET) {
        int point = a == FRONT ? LINKS : 0;
        s.feet[a].anchor = (vec){rows->x[point], rows->z[point]};
        s.feet[a].is_hooked = rows->x[point] < r->reach_m;
    }
    bits noise = (bits)r->seed;
    for (int frame = 0; frame < count; frame++) {
        noise = noise * 1664525 + 1013904223;  // the board sends at an uneven time in its tick
        real late_s = __builtin_convertvector((mask)noise, real) * (c->jitter_s / 0x1p31f);
        EACH(a, FEET) s.feet[a].margin = ZERO + c->adhesion[0];
        for (int run = 0; run < PD_RUNS_A_FRAME; run++) {
            real torque[LINKS] = {0};
            real later_s = run * c->steps_a_pd_run * c->step_s - late_s;
            run_pd(c, r, &s, &frames[frame ? frame - 1 : 0], &frames[frame], later_s, torque);
            for (int k = 0; k < c->steps_a_pd_run; k++) step(c, r, &s, torque);
        }
        record(c, r, &s, &rows[frame + 1]);
    }
}
