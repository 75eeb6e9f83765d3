// What R, G, B and A may hold in the end: stored codes, or values for float formats. An entry
// covers `length` samples of a row. Where the driver may choose whether a sample is covered,
// alternatives follow the entry, and a sample must fit one of them in all its targets.
static const struct expectation {
    int x, y, sample, length;
    bool is_alternative;
    const char *allowed[{{ repro.program.slot_count() }}][4];
} expected[] = {
{%- for stretch in repro.expected %}
{%- for texels in stretch.alternatives %}
    {%- if loop.first %}
    { .x = {{ stretch.x }}, .y = {{ stretch.y }}, .sample = {{ stretch.sample }}, .length = {{ stretch.length }},
    {%- else %}
    { .is_alternative = true,
    {%- endif %}
    {%- for texel in texels %}
      .allowed[{{ texel.slot }}] = { {{ texel.literals() }} },
    {%- endfor %} },
{%- endfor %}
{%- endfor %}
};
