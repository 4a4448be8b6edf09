// Computes for a second in a method of a C++ template, called from a thread of std::thread.
#include <ctime>
#include <thread>

namespace physics
{
template <typename Number> struct Solver {
	__attribute__((noipa)) void relax(Number rounds)
	{
		while (std::clock() < CLOCKS_PER_SEC)
			for (volatile Number i = 0; i < rounds; i = i + 1)
				continue;
	}
};

__attribute__((noipa)) void step_world()
{
	Solver<int>().relax(300000);
	__asm__ volatile("");
}
}

int main()
{
	std::thread(physics::step_world).join();
}
