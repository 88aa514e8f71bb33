/* Start-up and shut-down that a program and a DLL have in common. */
#pragma once

/* Runs static constructors. Returns zero, or the status of the C initialiser that failed. */
int callconv_start_module(void);

/* Runs what this module registered with atexit. */
void callconv_end_module(void);
