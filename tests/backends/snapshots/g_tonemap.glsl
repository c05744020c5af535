#version 440 core

layout(location = 0) in vec4 in_attr0;
layout(location = 0) out vec4 out_attr0;

layout(std140, binding = 0) uniform ps_support_block { vec4 ps_support[87]; };
layout(std140, binding = 1) uniform ps_c2_block { vec4 ps_c2[4096]; };
layout(binding = 0) uniform sampler3D ps_c0_0x6a0;
layout(binding = 1) uniform sampler2D ps_c0_0x694;
layout(binding = 2) uniform sampler2D ps_c0_0x69c;

vec3 saturate(vec3 x) { return mix(clamp(x, 0.0, 1.0), vec3(0.0), isnan(x)); }

void main() {
    vec3 v1 = texture(ps_c0_0x69c, in_attr0.xy).xyz * ps_c2[0].y * 0.3 + texture(ps_c0_0x694, in_attr0.xy).xyz;
    float v2 = ps_c2[0].x - 1.0;
    float v3 = in_attr0.x - 0.5;
    float v4 = in_attr0.y - 0.5;
    vec3 v5 = v1 * exp2(v2) * (1.0 - (v3 * v3 + v4 * v4) * ps_c2[0].z);
    vec3 v6 = v5 * 2.4 + 0.05;
    vec3 v7 = saturate(v5 * v6 * (1.0 / (v5 * (v5 * 2.3 + 0.6) + 0.15)));
    bvec3 v8 = lessThan(v7, vec3(0.0031308));
    vec3 v9 = v7 * 12.92;
    vec3 v10 = log2(v7);
    vec3 v11 = mix(exp2(mix(v10 * 0.41666666, vec3(0.0), equal(v10, vec3(0.0)))) * 1.055 - 0.055, v9, v8);
    vec3 v12 = texture(ps_c0_0x6a0, v11 * 0.5).xyz - v11;
    out_attr0 = vec4(v12 * 0.4 + v11, v11.x * 0.25 + v11.y * 0.65 + v11.z * 0.1);
}
