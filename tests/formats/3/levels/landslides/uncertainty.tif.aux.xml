<PAMDataset>
  <PAMRasterBand band="1">
    <Description>standard deviation of ln(score) over resampled landslides</Description>
  </PAMRasterBand>
</PAMDataset>