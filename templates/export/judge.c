// ==== The verdict ====

union colour { float float32[4]; int32_t int32[4]; uint32_t uint32[4]; };

// The stored code of a sample's channel, or for a float format its value.
static double observed(int slot, int sample, int channel)
{
    const struct target *target = &targets[slot];
    int bits = target->bits[channel];
    {%- if repro.is_multisampled() %}
    union colour fetched;
    memcpy(&fetched, results[slot].bytes + sample * sizeof fetched, sizeof fetched);
    double value = fetched.float32[channel];
    switch (target->encoding) {
    case AS_UNORM: return (int)(value * ((1 << bits) - 1) + 0.5);
    case AS_SNORM: return (int)(value * ((1 << (bits - 1)) - 1) + (value < 0 ? -0.5 : 0.5));
    case AS_UINT: return fetched.uint32[channel];
    case AS_SINT: return fetched.int32[channel];
    default: return value;
    }
    {%- else %}
    const uint8_t *texel = results[slot].bytes + sample * target->bytes;
    uint32_t code = 0;
    for (int i = 0, bit = target->shifts[channel]; i < bits; i++, bit++)
        code |= (uint32_t)(texel[bit / 8] >> bit % 8 & 1) << i;
    if (target->encoding == AS_SNORM || target->encoding == AS_SINT)
        return code >> (bits - 1) ? code - (double)(1ull << bits) : code;
    if (target->encoding != AS_FLOAT)
        return code;
    {%- if repro.has_small_floats() %}
    if (bits < 32) {
        // Five bits of exponent. Only the 16-bit float has a sign.
        int width = bits == 16 ? 10 : bits - 5;
        uint32_t one = 1u << width, fraction = code % one, exponent = code >> width & 31;
        double size = exponent == 31 ? (fraction ? NAN : INFINITY)
            : (exponent ? (one + fraction) * (double)(1u << exponent) : fraction * 2.0) / one / 32768;
        return code >> 15 ? -size : size;
    }
    {%- endif %}
    return (union colour){ .uint32 = { code } }.float32[0];
    {%- endif %}
}

// As <=, but -0 lies below +0.
static bool at_most(double a, double b)
{
    return a < b || (a == b && (signbit(a) || !signbit(b)));
}

// Whether a value is in a set such as "3 to 6 or 100 or NaN".
static bool allows(const char *set, double value, bool is_float)
{
    if (!strcmp(set, "anything"))
        return true;
    for (char *end;; set = end + strlen(" or ")) {
        double low = is_float ? strtof(set, &end) : strtod(set, &end), high = low;
        if (!strncmp(end, " to ", 4))
            high = is_float ? strtof(end + 4, &end) : strtod(end + 4, &end);
        if (isnan(low) ? isnan(value) : at_most(low, value) && at_most(value, high))
            return true;
        if (!*end)
            return false;
    }
}

// Counts the channels of a sample that do not fit an entry.
static int compare(const struct expectation *entry, int sample, bool print)
{
    static const char *const names[] = { "red", "green", "blue", "alpha" };
    int wrong = 0;
    EACH_TARGET(slot) {
        bool is_float = targets[slot].encoding == AS_FLOAT;
        for (int channel = 0; channel < 4; channel++) {
            const char *allowed = entry->allowed[slot][channel];
            if (!*allowed)
                continue;
            double value = observed(slot, sample, channel);
            bool fits = allows(allowed, value, is_float);
            wrong += !fits;
            if (print)
                printf("target %d, pixel (%d, %d), sample %d, %s: expected %s, observed %.*g%s\n", slot, sample / SAMPLES % WIDTH,
                    sample / SAMPLES / WIDTH, sample % SAMPLES, slot == DEPTH ? "depth" : names[channel], allowed, is_float ? 9 : 10, value, fits ? "" : "  <-- WRONG");
        }
    }
    return wrong;
}

// Counts the wrong samples. Prints the first few of them, or every sample of a small case.
static int judge(bool print)
{
    enum { MOST_PRINTED = 8 };
    int wrong = 0;
    for (int i = 0; i < COUNT(expected); i++) {
        int first = (expected[i].y * WIDTH + expected[i].x) * SAMPLES + expected[i].sample;
        for (int sample = first; sample < first + expected[i].length; sample++) {
            int closest = i;
            for (int other = i + 1; other < COUNT(expected) && expected[other].is_alternative; other++)
                if (compare(&expected[other], sample, false) < compare(&expected[closest], sample, false))
                    closest = other;
            bool fits = !compare(&expected[closest], sample, false);
            wrong += !fits;
            if (print && (WIDTH * HEIGHT * SAMPLES <= MOST_PRINTED || (!fits && wrong <= MOST_PRINTED)))
                compare(&expected[closest], sample, true);
        }
    }
    return wrong;
}

// Draws and judges, and returns the exit status.
static int verdict(void)
{
    {%- if repro.tries() > 1 %}
    // The failure comes and goes.
    for (int tries = 0; tries < {{ repro.tries() }} && (tries == 0 || !judge(false)); tries++)
        draw();
    {%- else %}
    draw();
    {%- endif %}
    int wrong = judge(true);
    if (wrong) {
        printf("FAIL: %d of %d samples wrong\n", wrong, WIDTH * HEIGHT * SAMPLES);
        return 1;
    }
    {%- if repro.is_inconclusive %}
    puts("CANNOT RUN: the rules allow any result");
    return 3;
    {%- else %}
    puts("PASS");
    return 0;
    {%- endif %}
}
