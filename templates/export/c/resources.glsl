
layout(binding = 0) readonly buffer Colours { uvec4 colours[]; };
layout(push_constant) uniform Addresses { uvec4 addresses[8]; };
