/* git.exe for the tests under Wine: it hands its arguments to the Linux git at GIT, which is set when compiling.
 * Wine's pipes do not reach a Linux program, so the three streams pass through files. */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>

/* After the folder and the streams come the variables, then git, then git's arguments. */
static const char SCRIPT[] = "cd \"$1\" || exit; streams=$2; shift 2\n"
                             "exec env -i PATH=/usr/bin:/bin GIT_CONFIG_NOSYSTEM=1 \"$@\" "
                             "<\"$streams.0\" >\"$streams.1\" 2>\"$streams.2\"";

/* The variables that git gets, where they are set. */
static const WCHAR *const PASSED[] = {L"HOME", L"GIT_INDEX_FILE", L"GIT_AUTHOR_NAME", L"GIT_AUTHOR_EMAIL",
                                      L"GIT_COMMITTER_NAME", L"GIT_COMMITTER_EMAIL"};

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

/* NAME=value, in UTF-8 and with a Linux path. */
static char *assignment(const WCHAR *name, const WCHAR *value) {
    const char *left = argument(name), *right = argument(value);
    char *text = malloc(strlen(left) + strlen(right) + 2);
    sprintf(text, "%s=%s", left, right);
    return text;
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

    char *start[] = {"/bin/sh", "-c", (char *)SCRIPT, "sh", linux_path(L"."), linux_path(streams)};
    char **line = calloc(ARRAYSIZE(start) + ARRAYSIZE(PASSED) + count + 1, sizeof *line);
    char **next = (char **)memcpy(line, start, sizeof start) + ARRAYSIZE(start);
    for (size_t at = 0; at < ARRAYSIZE(PASSED); at++) {
        const WCHAR *value = _wgetenv(PASSED[at]);
        if (value) *next++ = assignment(PASSED[at], value);
    }
    *next++ = GIT;
    /* A pipe may never end, so it is read only where git is told to read it. */
    BOOL has_input = GetFileType(GetStdHandle(STD_INPUT_HANDLE)) == FILE_TYPE_DISK;
    for (int at = 1; at < count; at++) {
        *next++ = argument(words[at]);
        has_input |= !wcscmp(words[at], L"--stdin");
    }
    FILE *input = _wfopen(names[0], L"wb");
    if (has_input) pour(stdin, input);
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
