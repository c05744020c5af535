#version 440 core
#extension GL_ARB_derivative_control : require

layout(location = 0) out vec4 out_SV_Target0;

layout(binding = 0) uniform sampler2D ps_values;

bool discarded = false;  // The fragment runs on, so that its neighbours have derivatives.

ivec2 choose(bvec2 c, ivec2 a, ivec2 b) { return ivec2(c.x ? a.x : b.x, c.y ? a.y : b.y); }
vec2 nmax(vec2 a, vec2 b) { return mix(mix(max(a, b), a, isnan(b)), b, isnan(a)); }

void main() {
    ivec2 v1 = choose(isnan(gl_FragCoord.xy), ivec2(0), choose(lessThanEqual(vec2(2147483648.0), gl_FragCoord.xy), ivec2(0x7fffffff), ivec2(nmax(gl_FragCoord.xy, vec2(-2147483648.0)))));
    bvec2 v2 = lessThan(uvec2(v1), uvec2(textureSize(ps_values, 0)));
    bool v3 = v2.x && v2.y;
    vec4 v4 = texelFetch(ps_values, v3 ? v1 : ivec2(0), 0);
    vec2 v5 = v3 ? v4.zw : vec2(0.0);
    if (v5.y < 0.3) {
        discarded = true;
    }
    vec2 v6 = v5.x * (v3 ? v4.xy : vec2(0.0));
    out_SV_Target0 = vec4(dFdxFine(v6), dFdyFine(v6));
    if (discarded) discard;
}
