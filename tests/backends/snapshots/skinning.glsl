#version 440 core

layout(location = 0) in vec4 in_POSITION0;
layout(location = 1) in vec4 in_NORMAL0;
layout(location = 2) in uvec4 in_BLENDINDICES0;
layout(location = 3) in vec4 in_BLENDWEIGHT0;
layout(location = 1) out vec4 out_NORMAL0_TEXCOORD0;
invariant gl_Position;

layout(std140, binding = 0) uniform vs_Camera_block {
    layout(offset = 0) vec4 vs_viewProj[4];
};
layout(std140, binding = 1) uniform vs_Skeleton_block { vec4 vs_Skeleton[72]; };

void main() {
    float v1 = 1.0 - dot(in_BLENDWEIGHT0.xyz, vec3(1.0));
    uvec4 v2 = in_BLENDINDICES0 * 3u;
    uint v3 = v2.y + 1u;
    bool v4 = v3 < 72u;
    uint v5 = min(v3, 71u);
    uint v6 = v2.x + 1u;
    vec4 v7 = in_BLENDWEIGHT0.y * (v4 ? vs_Skeleton[v5] : vec4(0.0)) + (v6 < 72u ? vs_Skeleton[min(v6, 71u)] : vec4(0.0)) * in_BLENDWEIGHT0.x;
    uint v8 = v2.z + 1u;
    vec4 v9 = v8 < 72u ? vs_Skeleton[min(v8, 71u)] : vec4(0.0);
    uint v10 = v2.w + 1u;
    vec4 v11 = v9 * in_BLENDWEIGHT0.z + v7 + (v10 < 72u ? vs_Skeleton[min(v10, 71u)] : vec4(0.0)) * v1;
    float v12 = dot(vec4(in_POSITION0.xyz, 1.0), v11);
    float v13 = dot(in_NORMAL0.xyz, v11.xyz);
    vec4 v14 = v12 * vs_viewProj[1];
    bool v15 = v2.y < 72u;
    uint v16 = min(v2.y, 71u);
    vec4 v17 = in_BLENDWEIGHT0.y * (v15 ? vs_Skeleton[v16] : vec4(0.0)) + (v2.x < 72u ? vs_Skeleton[min(v2.x, 71u)] : vec4(0.0)) * in_BLENDWEIGHT0.x;
    vec4 v18 = v2.z < 72u ? vs_Skeleton[min(v2.z, 71u)] : vec4(0.0);
    vec4 v19 = v18 * in_BLENDWEIGHT0.z + v17 + (v2.w < 72u ? vs_Skeleton[min(v2.w, 71u)] : vec4(0.0)) * v1;
    float v20 = dot(vec4(in_POSITION0.xyz, 1.0), v19);
    float v21 = dot(in_NORMAL0.xyz, v19.xyz);
    uint v22 = v2.y + 2u;
    bool v23 = v22 < 72u;
    uint v24 = min(v22, 71u);
    uint v25 = v2.x + 2u;
    vec4 v26 = in_BLENDWEIGHT0.y * (v23 ? vs_Skeleton[v24] : vec4(0.0)) + (v25 < 72u ? vs_Skeleton[min(v25, 71u)] : vec4(0.0)) * in_BLENDWEIGHT0.x;
    uint v27 = v2.z + 2u;
    vec4 v28 = v27 < 72u ? vs_Skeleton[min(v27, 71u)] : vec4(0.0);
    uint v29 = v2.w + 2u;
    vec4 v30 = v28 * in_BLENDWEIGHT0.z + v26 + (v29 < 72u ? vs_Skeleton[min(v29, 71u)] : vec4(0.0)) * v1;
    float v31 = dot(in_NORMAL0.xyz, v30.xyz);
    gl_Position = v20 * vs_viewProj[0] + v14 + dot(vec4(in_POSITION0.xyz, 1.0), v30) * vs_viewProj[2] + vs_viewProj[3];
    out_NORMAL0_TEXCOORD0 = vec4(inversesqrt(dot(vec3(v21, v13, v31), vec3(v21, v13, v31))) * vec3(v21, v13, v31), v12);
    gl_PointSize = 1.0;
}
