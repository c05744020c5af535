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
        uint v2 = 0u;
        for (uint v3 = 0u; v3 < 4u; v3++) {
            uint v4 = min(v3, 4u) << 2;
            uint v5 = v4 + 1u;
            precise vec2 v6 = gs_up * gs_icb[v5] + gs_right * gs_icb[v4];
            float v7 = gs_icb[v4];
            float v8 = gs_icb[v5];
            if (v2 >= 4u) {
                return;
            }
            gl_Position = vec4(v6 * in_AT0_SIZE0[0].w + in_AT0_SIZE0[0].xy, in_AT0_SIZE0[0].z, 1.0);
            out_COLOR0 = in_COLOR0[0];
            out_TEXCOORD0 = vec4(v7, v8, 0.0, 0.0);
            EmitVertex();
            v2++;
        }
    }
}
