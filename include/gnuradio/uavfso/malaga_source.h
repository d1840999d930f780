#pragma once

#include <gnuradio/sync_block.h>
#include <gnuradio/uavfso/api.h>

#include <cmath>
#include <optional>

namespace gr::uavfso {

/*!
 * \brief Independent Malaga turbulence gains, as floats.
 *
 * rho = 1 gives Gamma-Gamma, and omega = rho = 0 the K distribution. One seed gives the same
 * samples at any buffer size; without one, each block draws its own.
 */
class UAVFSO_API malaga_source : virtual public gr::sync_block
{
public:
    using sptr = std::shared_ptr<malaga_source>;

    //! Throws std::invalid_argument, naming the parameter at fault.
    static sptr make(double alpha = 8.2,
                     double beta = 4,
                     double b0 = 0.1079,
                     double rho = 0.596,
                     double omega = 1.3265,
                     double phase = M_PI / 2,
                     bool normalize = true,
                     std::optional<uint64_t> seed = std::nullopt);

    virtual void set_parameters(
        double alpha, double beta, double b0, double rho, double omega, double phase) = 0;
};

} // namespace gr::uavfso
