"""The OpenGL executor. It needs OpenGL 4.5 through EGL, and no window."""
