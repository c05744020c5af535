#version 440 core

layout(points) in;
layout(triangle_strip, max_vertices = 4) out;

layout(location = 0) in vec4 in_AT0_SIZE0[];
layout(location = 1) in vec4 in_COLOR0[];
layout(location = 1) out vec4 out_COLOR0;
layout(location = 2) out vec4 out_TEXCOORD0;
invariant gl_Position;

layout(std140, binding = 0) uniform gs_Camera_block {
    layout(offset = 0) vec2 gs_right;
    layout(offset = 8) vec2 gs_up;
};

const float gs_icb[] = float[](
    -1.0, -1.0, 0.0, 0.0, -1.0, 1.0, 0.0, 0.0,
    1.0, -1.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0,
    0.0, 0.0, 0.0, 0.0);

void main() {
    precise bool v1 = in_AT0_SIZE0[0].w < 0.0;
    if (!v1) {
        for (uint v2 = 0u; v2 < 4u; v2++) {
            uint v3 = min(v2, 4u) << 2;
            uint v4 = v3 + 1u;
            precise vec2 v5 = gs_up * vec2(gs_icb[v4], gs_icb[v4]) + gs_right * vec2(gs_icb[v3], gs_icb[v3]);
            gl_Position = vec4(v5 * in_AT0_SIZE0[0].w + in_AT0_SIZE0[0].xy, in_AT0_SIZE0[0].z, 1.0);
            out_COLOR0 = in_COLOR0[0];
            out_TEXCOORD0 = vec4(gs_icb[v3], gs_icb[v4], 0.0, 0.0);
            EmitVertex();
        }
    }
}
