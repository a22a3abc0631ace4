/* Preloaded, this makes a machine pass for arm64: it says so, and runs arm64 programs through qemu.
   binfmt_misc would do the latter for the whole kernel. Each such start adds a byte to the file STARTS. */
#define _GNU_SOURCE
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *name) {
    int status = syscall(SYS_uname, name);
    strcpy(name->machine, "aarch64");
    return status;
}

static int is_arm64(const char *path) {
    Elf64_Ehdr header = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file == -1) return 0;
    int is_whole = read(file, &header, sizeof header) == sizeof header;
    close(file);
    return is_whole && !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_machine == EM_AARCH64;
}

int execve(const char *path, char *const arguments[], char *const environment[]) {
    if (!is_arm64(path)) return syscall(SYS_execve, path, arguments, environment);

    int starts = open(STARTS, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (write(starts, ".", 1) != 1) return -1;
    size_t count = 0;
    while (arguments[count]) count++;
    const char *emulated[count + 2];
    emulated[0] = "/usr/bin/qemu-aarch64";
    emulated[1] = path;
    memcpy(emulated + 2, arguments + 1, count * sizeof *arguments);
    return syscall(SYS_execve, emulated[0], emulated, environment);
}
