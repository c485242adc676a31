/* Stands in for libcuda.so.1 and libnvidia-ml.so.1, so that the real bindings can be tested.

   CUDA sees an H100 and a GTX 950. NVML finds them by UUID only, and reports the memory that the
   worker wrote to the file named by FAKE_WORKER_NOTE. Other FAKE_ variables change the readings.
   FAKE_FAIL names a function that returns FAKE_STATUS, or hangs if that is negative; if
   FAKE_FAIL_IF is set too, it does so only while that file exists. Built with OLD_DRIVER, it has
   the deprecated functions in place of their successors. */
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define IDLE_BYTES (500ULL << 20)
#define CONTEXT_BYTES (20ULL << 20)
#define WATTS 400
#define NOT_SUPPORTED 3
#define INSUFFICIENT_SIZE 7

typedef const char *Card;
typedef unsigned long long u64;
typedef struct { u64 total, free, used; } Memory;
typedef struct { unsigned pid; u64 used; unsigned instances[2]; } Process;
typedef struct { unsigned id, scope; long long when, latency; int type, status; u64 value; } Field;

static int setting(const char *name, int otherwise) {
    return getenv(name) ? atoi(getenv(name)) : otherwise;
}

static int status_of(const char *function) {
    const char *failing = getenv("FAKE_FAIL"), *trigger = getenv("FAKE_FAIL_IF");
    if (!failing || strcmp(failing, function) || (trigger && access(trigger, F_OK))) return 0;
    while (setting("FAKE_STATUS", 0) < 0) sleep(100);
    return setting("FAKE_STATUS", 0);
}

#define ANSWER(statement) { statement; return status_of(__func__); }

static u64 nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* So that each node of a test cluster has cards of its own. */
static int serial(void) {
    const char *node = getenv("SLURMD_NODENAME");
    return setting("FAKE_SERIAL", 0) + (node ? node[strlen(node) - 1] << 24 : 0);
}

int cuInit(unsigned flags) ANSWER()
int cuGetErrorString(int status, const char **text) ANSWER(*text = "mismatched driver")
int cuDriverGetVersion(int *version) ANSWER(*version = setting("FAKE_CUDA", 13000))
int cuDeviceGetCount(int *count) ANSWER(*count = setting("FAKE_CARDS", 2))
int cuDeviceGet(int *card, int index) ANSWER(*card = index)
int cuDeviceTotalMem_v2(size_t *bytes, int card) ANSWER(*bytes = (card ? 2ULL : 80ULL) << 30)
int cuDeviceGetUuid(char *uuid, int card)
    ANSWER(memset(uuid, 0xaa + 0x11 * card, 12); *(int *)(uuid + 12) = htonl(serial()))
int cuDeviceGetUuid_v2(char *uuid, int card)
    ANSWER(cuDeviceGetUuid(uuid, setting("FAKE_MIG", 0) ? 2 : card))
int cuDeviceGetName(char *name, int length, int card)
    ANSWER(snprintf(name, length, card ? "Fake GTX 950" : "Fake H100"))
int cuDeviceGetAttribute(int *value, int attribute, int card)
    ANSWER(*value = attribute == 75 ? (card ? 5 : 9) : (card ? 2 : 0))

static Process worker_on(Card card) {
    Process worker = {0};
    char its_card[64] = "";
    FILE *note = fopen(getenv("FAKE_WORKER_NOTE"), "r");
    if (note) {
        fscanf(note, "%u %63s %llu", &worker.pid, its_card, &worker.used);
        fclose(note);
    }
    if (strcmp(its_card, card) || kill(worker.pid, 0)) worker.used = 0;
    worker.pid += setting("FAKE_PID_OFFSET", 0);
    return worker;
}

static int list_processes(Process worker, int others, int first_pid, unsigned *count, Process *list) {
    *count = others + (worker.used && !setting("FAKE_HIDE_WORKER", 0));
    if (!list) return *count ? INSUFFICIENT_SIZE : 0;
    for (int n = 0; n < others; n++) list[n] = (Process){.pid = first_pid + n, .used = 1};
    list[others] = worker;
    return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(Card card, unsigned *count, Process *list) {
    return status_of(__func__)
        ?: list_processes(worker_on(card), setting("FAKE_TENANTS", 0), 1, count, list);
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(Card card, unsigned *count, Process *list) {
    return status_of(__func__)
        ?: list_processes((Process){0}, setting("FAKE_DISPLAYS", 0), 50, count, list);
}

int nvmlDeviceGetMemoryInfo(Card card, Memory *memory) {
    u64 used = worker_on(card).used;
    ANSWER(memory->used = IDLE_BYTES + (used ? used + CONTEXT_BYTES : 0))
}

/* The counter FAKE_COUNTER runs at half speed, and FAKE_BAD_FIELD fails on its own. */
int nvmlDeviceGetFieldValues(Card card, int count, Field *fields) {
    for (Field *field = fields; field < fields + count; field++) {
        field->value = field->id == setting("FAKE_COUNTER", 0) ? nanoseconds() / 2 : 12345;
        field->status = field->id == setting("FAKE_BAD_FIELD", 0) ? NOT_SUPPORTED : 0;
    }
    return status_of(__func__);
}

int nvmlInitWithFlags(unsigned flags) ANSWER()
int nvmlSystemGetDriverVersion(char *text, unsigned length) ANSWER(strcpy(text, "580.1"))
int nvmlDeviceGetHandleByUUID(const char *uuid, char **card) ANSWER(*card = strdup(uuid))
int nvmlDeviceGetClockInfo(Card card, int type, unsigned *mhz) ANSWER(*mhz = type == 1 ? 1200 : 2619)
int nvmlDeviceGetMaxClockInfo(Card card, int type, unsigned *mhz) ANSWER(*mhz = 1980)
int nvmlDeviceGetPowerUsage(Card card, unsigned *milliwatts) ANSWER(*milliwatts = WATTS * 1000)
int nvmlDeviceGetEnforcedPowerLimit(Card card, unsigned *milliwatts) ANSWER(*milliwatts = 700000)
int nvmlDeviceGetTotalEnergyConsumption(Card card, u64 *millijoules)
    ANSWER(*millijoules = nanoseconds() / 1000000 * setting("FAKE_WATTS", WATTS))
int nvmlDeviceGetUtilizationRates(Card card, unsigned *gpu) ANSWER(*gpu = setting("FAKE_BUSY", 99))
int nvmlDeviceGetCurrPcieLinkGeneration(Card card, unsigned *generation) ANSWER(*generation = 4)
int nvmlDeviceGetMaxPcieLinkGeneration(Card card, unsigned *generation) ANSWER(*generation = 5)
int nvmlDeviceGetCurrPcieLinkWidth(Card card, unsigned *lanes) ANSWER(*lanes = 8)
int nvmlDeviceGetMaxPcieLinkWidth(Card card, unsigned *lanes) ANSWER(*lanes = 16)
int nvmlDeviceGetTotalEccErrors(Card card, int uncorrected, int aggregate, u64 *count)
    ANSWER(*count = aggregate ? (uncorrected ? setting("FAKE_ECC", 3) : 41) : 0)
int nvmlDeviceGetRemappedRows(Card card, int *corrected, int *uncorrected, int *pending, int *failed)
    ANSWER((*corrected = 6, *uncorrected = 2, *pending = setting("FAKE_PENDING", 1), *failed = 0))

#ifdef OLD_DRIVER
int nvmlDeviceGetTemperature(Card card, int sensor, unsigned *celsius) ANSWER(*celsius = 61)
int nvmlDeviceGetCurrentClocksThrottleReasons(Card card, u64 *mask) ANSWER(*mask = 4)
#else
int nvmlDeviceGetTemperatureV(Card card, int *versioned) ANSWER(versioned[2] = 83)
int nvmlDeviceGetCurrentClocksEventReasons(Card card, u64 *mask)
    ANSWER(*mask = setting("FAKE_REASONS", 0))
#endif
