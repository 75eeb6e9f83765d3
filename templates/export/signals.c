static void on_signal(int number)
{
    const char *verdict = number == SIGALRM ? "FAIL: the driver hangs\n" : "FAIL: the driver crashed\n";
    ssize_t written = write(STDOUT_FILENO, verdict, strlen(verdict));
    (void)written;
    _exit(1);
}

static void catch_crashes(void)
{
    const int signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGALRM };
    for (int i = 0; i < COUNT(signals); i++)
        signal(signals[i], on_signal);
    {%- if let Some(seconds) = self.hang_seconds() %}
    alarm({{ seconds }});
    {%- endif %}
}
