/* Stands in for libcuda.so.1 and libnvidia-ml.so.1, so that the real bindings can be tested.
   CUDA sees an H100 and a GTX 950. NVML finds them by UUID only, and reports the memory that
   the worker wrote to the file named by FAKE_WORKER_NOTE. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define IDLE_BYTES (500ULL << 20)
#define CONTEXT_BYTES (20ULL << 20)

static int setting(const char *name) { return getenv(name) ? atoi(getenv(name)) : 0; }

int cuInit(unsigned flags) { return setting("FAKE_CUINIT_STATUS"); }
int cuDeviceGetCount(int *count) { *count = 2; return 0; }
int cuDeviceGet(int *card, int index) { *card = index; return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int card) { *bytes = (card ? 2ULL : 80ULL) << 30; return 0; }
int cuDeviceGetUuid(char *uuid, int card) { memset(uuid, 0xaa + 0x11 * card, 16); return 0; }

int cuDeviceGetUuid_v2(char *uuid, int card) {
    return cuDeviceGetUuid(uuid, setting("FAKE_MIG") ? 2 : card);
}

int cuDeviceGetName(char *name, int length, int card) {
    snprintf(name, length, card ? "Fake GTX 950" : "Fake H100");
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int card) {
    *value = attribute == 75 ? (card ? 5 : 9) : (card ? 2 : 0);
    return 0;
}

typedef struct { unsigned long long total, free, used; } Memory;
typedef struct { unsigned pid; unsigned long long used; unsigned instances[2]; } Process;

static Process worker_on(const char *uuid) {
    Process worker = {0};
    char its_card[64] = "";
    FILE *note = fopen(getenv("FAKE_WORKER_NOTE"), "r");
    if (note) {
        fscanf(note, "%u %63s %llu", &worker.pid, its_card, &worker.used);
        fclose(note);
    }
    if (strcmp(its_card, uuid)) worker.used = 0;
    return worker;
}

int nvmlInitWithFlags(unsigned flags) { return setting("FAKE_NVML_STATUS"); }
int nvmlSystemGetDriverVersion(char *text, unsigned length) { strcpy(text, "580.1"); return 0; }
int nvmlDeviceGetHandleByUUID(const char *uuid, char **card) { *card = strdup(uuid); return 0; }

int nvmlDeviceGetMemoryInfo(const char *card, Memory *memory) {
    unsigned long long used = worker_on(card).used;
    memory->used = IDLE_BYTES + (used ? used + CONTEXT_BYTES : 0);
    return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const char *card, unsigned *count, Process *list) {
    *count = 2;
    if (!list) return 7; /* NVML_ERROR_INSUFFICIENT_SIZE */
    list[0] = (Process){.pid = 1, .used = IDLE_BYTES};
    list[1] = worker_on(card);
    list[1].pid += setting("FAKE_PID_OFFSET");
    return 0;
}
