// chain.comp on CUDA's unsigned __int128, which needs CUDA 11.6 or later:
//
//     chain add|mul STEPS INPUT OUTPUT
//
// It prints the seconds of the fastest launch, timed as time_shader does, and the card's name.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

#include <cuda_runtime.h>

constexpr unsigned WORKGROUP = 64;
constexpr int LAUNCHES = 4;

struct Pair {
    unsigned __int128 a, b;
};

template <bool multiply>
__global__ void chain(const Pair *inputs, Pair *outputs, unsigned steps) {
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    Pair pair = inputs[thread];
    for (unsigned i = 0; i < steps; i++) {
        pair.a = multiply ? pair.a * pair.b : pair.a + pair.b;
        pair.b = multiply ? pair.b * pair.a : pair.b + pair.a;
    }
    outputs[thread] = pair;
}

static void require(bool holds, const char *otherwise) {
    if (!holds) {
        std::fprintf(stderr, "%s\n", otherwise);
        std::exit(2);
    }
}

static void check(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

int main(int argc, char **argv) {
    require(argc == 5, "usage: chain add|mul STEPS INPUT OUTPUT");
    auto kernel = std::string(argv[1]) == "mul" ? &chain<true> : &chain<false>;
    unsigned steps = std::stoul(argv[2]);
    size_t size = std::filesystem::file_size(argv[3]);
    std::vector<char> bytes(size);
    require(std::ifstream(argv[3], std::ios::binary).read(bytes.data(), size).good(),
            "cannot read the input");

    Pair *inputs, *outputs;
    check(cudaMalloc(&inputs, size));
    check(cudaMalloc(&outputs, size));
    check(cudaMemcpy(inputs, bytes.data(), size, cudaMemcpyHostToDevice));
    unsigned workgroups = size / sizeof(Pair) / WORKGROUP;
    double fastest = std::numeric_limits<double>::infinity();
    for (int launch = 0; launch < LAUNCHES; launch++) {
        auto start = std::chrono::steady_clock::now();
        kernel<<<workgroups, WORKGROUP>>>(inputs, outputs, steps);
        check(cudaGetLastError());
        check(cudaDeviceSynchronize());
        std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        fastest = std::min(fastest, taken.count());
    }
    check(cudaMemcpy(bytes.data(), outputs, size, cudaMemcpyDeviceToHost));
    require(std::ofstream(argv[4], std::ios::binary).write(bytes.data(), size).flush().good(),
            "cannot write the output");

    cudaDeviceProp card;
    check(cudaGetDeviceProperties(&card, 0));
    std::printf("%.9f %s\n", fastest, card.name);
}
