/* git.exe for the tests under Wine: it hands its arguments to the Linux git at GIT, which is set when compiling.
 * Wine's pipes do not reach a Linux program, so the three streams pass through files. */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>

static const char SCRIPT[] = "cd \"$1\" || exit; streams=$2 home=$3; shift 3\n"
                             "exec env -i PATH=/usr/bin:/bin HOME=\"$home\" GIT_CONFIG_NOSYSTEM=1 \"$0\" \"$@\" "
                             "<\"$streams.0\" >\"$streams.1\" 2>\"$streams.2\"";

static FARPROC from(const char *library, const char *name) {
    FARPROC function = GetProcAddress(GetModuleHandleA(library), name);
    if (!function) {
        fprintf(stderr, "This git.exe needs Wine's %s.\n", name);
        exit(127);
    }
    return function;
}

static char *linux_path(const WCHAR *path) {
    char *found = ((char *(*)(const WCHAR *))from("kernel32", "wine_get_unix_file_name"))(path);
    if (!found) {
        fprintf(stderr, "fatal: %ls is in no folder that exists\n", path);
        exit(128);
    }
    return found;
}

/* In UTF-8. A full Windows path, alone or as an option's value, becomes a Linux one. */
static char *argument(const WCHAR *word) {
    const WCHAR *value = word[0] == '-' && wcschr(word, '=') ? wcschr(word, '=') + 1 : word;
    BOOL is_path = value[0] && value[1] == ':' && (value[2] == '\\' || value[2] == '/');
    const char *path = is_path ? linux_path(value) : "";
    int kept = is_path ? value - word : wcslen(word);
    char *text = calloc(3 * kept + strlen(path) + 1, 1);
    WideCharToMultiByte(CP_UTF8, 0, word, kept, text, 3 * kept, NULL, NULL);
    return strcat(text, path);
}

static void pour(FILE *source, FILE *sink) {
    char chunk[4096];
    for (size_t length; (length = fread(chunk, 1, sizeof chunk, source));) fwrite(chunk, 1, length, sink);
}

int wmain(int count, WCHAR **words) {
    WCHAR folder[MAX_PATH], streams[MAX_PATH], names[3][MAX_PATH + 2];
    FILE *own[3] = {stdin, stdout, stderr};
    GetTempPathW(MAX_PATH, folder);
    GetTempFileNameW(folder, L"git", 0, streams);
    for (int at = 0; at < 3; at++) {
        swprintf(names[at], MAX_PATH + 2, L"%ls.%d", streams, at);
        _setmode(at, _O_BINARY);
    }

    const WCHAR *home = _wgetenv(L"HOME");
    char *start[] = {"/bin/sh", "-c", (char *)SCRIPT, GIT, linux_path(L"."), linux_path(streams), home ? argument(home) : ""};
    char **line = memcpy(calloc(sizeof start + count * sizeof *line, 1), start, sizeof start);
    FILE *input = _wfopen(names[0], L"wb");
    for (int at = 1; at < count; at++) {
        line[ARRAYSIZE(start) + at - 1] = argument(words[at]);
        if (!wcscmp(words[at], L"--stdin")) pour(stdin, input);
    }
    fclose(input);

    int code = ((int (*)(char **, int))from("ntdll", "__wine_unix_spawnvp"))(line, TRUE);
    for (int at = 1; at < 3; at++) {
        FILE *output = _wfopen(names[at], L"rb");
        if (output) pour(output, own[at]), fclose(output);
    }
    for (int at = 0; at < 3; at++) DeleteFileW(names[at]);
    DeleteFileW(streams);
    return code;
}
